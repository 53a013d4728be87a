"""`Orthography.split` for long texts: each distinct unit is read once, and the text is an array over them."""

from typing import NamedTuple

import numpy as np

from .base import MOST_MARKS, Orthography, Unit


class UnitTable(NamedTuple):
    """A text whose i-th unit is `units[ids[i]]`, and begins at character `offset[i]`."""

    units: list[Unit]
    ids: np.ndarray
    offset: np.ndarray


def tabulate(text: str, orthography: Orthography) -> UnitTable:
    """The letters and readings that `orthography.split(text)` finds, with no Python step for each unit."""
    points, characters = _distinct(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32))
    alphabet = [chr(point) for point in points.tolist()]
    attached = np.array([orthography.attaches(c) for c in alphabet], bool).take(characters)
    attached[1:] &= np.array([not c.isspace() for c in alphabet], bool).take(characters[:-1])
    attached = np.append(attached, False)
    attached[[0, *orthography.find_seats(text)]] = False
    offset = np.flatnonzero(~attached[:-1])

    # A trie, grown one level at a time: each pass adds a character to the clusters that have one more.
    clusters, index = list(alphabet), characters.take(offset)
    growing, position, level = np.arange(len(offset)), offset, 0
    for _ in range(MOST_MARKS):
        if not len(longer := np.flatnonzero(attached.take(position + 1))):
            break
        growing, position = growing.take(longer), position.take(longer) + 1
        added, last = _distinct(characters.take(position))
        pairs, pair = _distinct((index.take(growing) - level) * len(added) + last)
        grown = [clusters[level + p // len(added)] + alphabet[added[p % len(added)]] for p in pairs.tolist()]
        level = len(clusters)
        clusters += grown
        index[growing] = level + pair
    for unit in growing[attached.take(position + 1)].tolist():  # a trie of such runs would grow with their square
        index[unit] = len(clusters)
        clusters.append(text[offset[unit] : offset[unit + 1] if unit + 1 < len(offset) else None])

    used, index = _distinct(index)
    units = [orthography.split(clusters[cluster])[0] for cluster in used.tolist()]
    displaced = np.array(list(map(orthography.is_displaced, units)), bool)
    before = np.flatnonzero(displaced.take(index[1:]))
    before = before[~displaced.take(index[before])]
    pairs, pair = np.unique(np.stack([index[before], index[before + 1]], 1), axis=0, return_inverse=True)
    index[before] = len(units) + 2 * pair.ravel()
    index[before + 1] = index[before] + 1
    units += [unit for a, b in pairs.tolist() for unit in orthography.split(units[a].text + units[b].text)]
    return UnitTable(units, index, offset)


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, in linear time, for small integers."""
    seen = np.zeros(int(values.max(initial=0)) + 1, bool)
    seen[values] = True
    distinct = np.flatnonzero(seen)
    rank = np.empty(len(seen), np.int32)
    rank[distinct] = np.arange(len(distinct))
    return distinct, rank.take(values)
