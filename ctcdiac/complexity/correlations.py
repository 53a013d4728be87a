"""Which measures of a writing system go with a recogniser's errors."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..errors import InputError, require
from ..manifest import Row, open_manifest

ERRORS = ("cer_pct", "ceps")
MEASURES = ("graphemes", "unigram_entropy_bits", "logographicity_pct", "phonemes")
_NO_VALUE = ("", "-", "na", "n/a", "nan", "none")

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
    table = list(table)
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


def read_table(path: str | os.PathLike) -> list[Setting]:
    """The settings in a table like the one that a study writes. An entropy that cannot be is left out."""
    table = []
    for row in open_manifest(path, text_column=ERRORS[0]):
        setting = {name: _number(row, name) for name in (*ERRORS, *MEASURES)}
        count, bits = setting["graphemes"], setting["unigram_entropy_bits"]
        if count and bits and bits > math.log2(count) + 0.005:  # beyond rounding
            problem = row.error(f"{count:g} graphemes cannot hold {bits:g} bits: that entropy is left out")
            warnings.warn(str(problem), stacklevel=2)
            setting["unigram_entropy_bits"] = None
        labels = {name: row.get(name) or "" for name in ("language", "writing_system", "script_type")}
        table.append(labels | setting)
    if not any(having(table, error, measure) for error in ERRORS for measure in MEASURES):
        raise InputError(
            f"{path} needs a column among {', '.join(ERRORS)} and one among {', '.join(MEASURES)}"
        )
    return table


def _number(row: Row, column: str) -> float | None:
    typed = str(row.get(column)).strip()
    if typed.lower() in _NO_VALUE:
        return None
    try:
        value = float(typed.removesuffix("%"))
    except ValueError:
        value = -1
    if value < 0 or (column == "graphemes" and not value.is_integer()):
        raise row.error(f"{column} must be a plain number such as 1702 or 12.5, got {typed!r}")
    return value
