"""A prior's log-probabilities, checked and made into the weights of arcs."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..orthography import Orthography
from ..runtime.jit import in_place
from .graph import Units


def check_prior(prior: Any, slots: int, orthography: Orthography) -> np.ndarray:
    if isinstance(prior, bool | str):
        raise InputError(f"prior must be an array or a function, such as ctcdiac.load_prior('ar'), got {prior!r}")
    try:
        values = np.asarray(prior, "f4")
    except (TypeError, ValueError) as error:
        raise InputError(f"the prior must be an array [letters, readings]: {error}") from error
    if values.shape != (shape := (slots, orthography.width)):
        raise InputError(f"the prior must have shape {shape}, a row for each letter, got {values.shape}")
    if not values.max(initial=0) < np.inf:
        raise InputError("the prior has NaN or +inf: it must be log-probabilities")
    if are_probabilities(values):
        raise InputError("the prior holds plain probabilities: pass their logarithm")
    return values


def are_probabilities(rows: np.ndarray) -> bool:
    return len(rows) > 0 and rows.min() >= 0 and np.allclose(rows.sum(axis=1), 1, atol=0.02)


def unit_weights(prior: np.ndarray, units: Units, orthography: Orthography) -> tuple[np.ndarray, float]:
    """The prior as [units, readings] with each unit's best at 0, and the sum of what was taken off."""
    slots = units.field("is_slot").nonzero()[0]
    prior = check_prior(prior, len(slots), orthography)
    weights = np.zeros((len(units.ids), orthography.width), "f4")
    weights[slots] = prior
    return weights, _level(weights, units.ids, units.form_bounds)


@in_place
def _level(weights: np.ndarray, ids: np.ndarray, form_bounds: np.ndarray) -> float:
    """Readings that typed marks rule out become impossible."""
    width, offset = weights.shape[1], 0.0
    for unit in range(len(ids)):
        bounds, best = form_bounds[ids[unit]], -np.inf
        for reading in range(width):
            if bounds[reading] < bounds[reading + 1]:
                best = max(best, weights[unit, reading])
        for reading in range(width):
            if bounds[reading] == bounds[reading + 1]:
                weights[unit, reading] = -np.inf
            else:  # typed marks stand even if the prior gives them no chance
                weights[unit, reading] = weights[unit, reading] - best if best > -np.inf else 0.0
        offset += best if best > -np.inf else 0.0
    return offset
