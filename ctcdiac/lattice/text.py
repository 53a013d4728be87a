"""Text as code points, on its way into and out of compiled code."""

from codecs import utf_32_le_decode, utf_32_le_encode

import numpy as np

from ..runtime.jit import in_place, kernel
from .graph import Units


def code_points(text: str) -> bytes:
    return utf_32_le_encode(text, "surrogatepass")[0]


def as_text(codes: np.ndarray) -> str:
    return utf_32_le_decode(codes, "surrogatepass")[0]  # type: ignore[arg-type]


def write(units: Units, readings: np.ndarray) -> str:
    return as_text(write_forms(units[:], readings))


@in_place
def look_up(codes: bytes, table: np.ndarray, ids: np.ndarray) -> bool:
    """Fill `ids` from `table`; False if a character is not in it."""
    for at in range(len(ids)):
        code = codes[4 * at] | codes[4 * at + 1] << 8 | codes[4 * at + 2] << 16
        if code >= len(table) or table[code] < 0:
            return False
        ids[at] = table[code]
    return True


@kernel
def write_forms(units: Units, readings: np.ndarray) -> np.ndarray:
    """The code points of each unit with its reading."""
    ids, _, forms, bounds = units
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
