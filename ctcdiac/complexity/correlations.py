"""Which measures of a writing system go with a recogniser's errors."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from ..errors import InputError, require

ERRORS = ("cer_pct", "ceps")
MEASURES = ("graphemes", "unigram_entropy_bits", "logographicity_pct", "phonemes")

Setting = Mapping[str, Any]  # one row of a table: a corpus in one spelling


class Correlation(NamedTuple):
    """Pearson's r between an error rate and a measure over `n` settings, and its two-sided p-value."""

    settings: str  # "all", or "phonographic"
    error: str
    measure: str
    n: int
    r: float
    p: float


def correlate(table: Iterable[Setting]) -> list[Correlation]:
    """Each of `ERRORS` against each of `MEASURES`, where three or more settings have both and they vary."""
    pearsonr = require("scipy.stats", extra="complexity").pearsonr
    table = list(table) if isinstance(table, Iterable) else [table]
    for setting in table:
        if not (
            isinstance(setting, Mapping) and all(isinstance(setting.get(c), Real | None) for c in ERRORS + MEASURES)
        ):
            raise InputError(f"a setting must map its measures to numbers, as those of read_table do, got {setting!r}")
    groups = {"all": table, "phonographic": [setting for setting in table if not is_logographic(setting)]}
    correlations = []
    for group, settings in groups.items():
        for error in ERRORS:
            for measure in MEASURES:
                usable = having(settings, error, measure)
                xs, ys = ([setting[column] for setting in usable] for column in (measure, error))
                if len(usable) > 2 and len(set(xs)) > 1 and len(set(ys)) > 1:
                    r, p = map(float, pearsonr(xs, ys))
                    correlations.append(Correlation(group, error, measure, len(usable), r, p))
    return correlations


def is_logographic(setting: Setting) -> bool:
    return "logographic" in str(setting.get("script_type")).lower()


def having(table: Iterable[Setting], *columns: str) -> list[Setting]:
    """The settings with a finite value in each of `columns`."""
    return [s for s in table if all(s.get(name) is not None and math.isfinite(s[name]) for name in columns)]
