"""Text as code points, on its way into and out of compiled code."""

from codecs import utf_32_le_decode, utf_32_le_encode

import numpy as np

from ..runtime.jit import in_place, kernel


def code_points(text: str) -> bytes:
    return utf_32_le_encode(text, "surrogatepass")[0]


def as_text(codes: np.ndarray) -> str:
    return utf_32_le_decode(codes.tobytes(), "surrogatepass")[0]


@in_place
def look_up(codes: bytes, table: np.ndarray, ids: np.ndarray) -> bool:
    """Fill `ids` from `table`; False if a character is not in it."""
    for at in range(len(ids)):
        code = codes[4 * at] | codes[4 * at + 1] << 8 | codes[4 * at + 2] << 16
        if code >= len(table) or table[code] < 0:
            return False
        ids[at] = table[code]
    return True


@in_place
def read_path(
    steps: np.ndarray,
    arcs: np.ndarray,
    stems: np.ndarray,
    ids: np.ndarray,
    kinds: np.ndarray,
    weights: np.ndarray,
    readings: np.ndarray,
) -> None:
    """Fill in each unit's reading along a path. A unit off the path takes the prior's, or stays as typed."""
    for unit in range(len(ids)):
        readings[unit] = kinds[ids[unit]].typed
        for reading in range(weights.shape[1] if len(weights) else 0):
            if weights[unit, reading] > weights[unit, readings[unit]]:
                readings[unit] = reading
    for step in steps:
        arc = arcs[step.arc]
        while True:
            if arc.reading >= 0:
                readings[arc.unit] = arc.reading
            if arc.stem < 0:
                break
            arc = stems[arc.stem]


@kernel
def write_forms(ids: np.ndarray, readings: np.ndarray, forms: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The code points of each unit with its reading."""
    length = 0
    for unit in range(len(ids)):
        length += bounds[ids[unit], readings[unit] + 1] - bounds[ids[unit], readings[unit]]
    codes = np.empty(length, np.uint32)
    length = 0
    for unit in range(len(ids)):
        for at in range(bounds[ids[unit], readings[unit]], bounds[ids[unit], readings[unit] + 1]):
            codes[length] = forms[at]
            length += 1
    return codes
