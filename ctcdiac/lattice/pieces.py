"""Subword vocabularies: turn a lattice of characters into one of every way that pieces can spell them."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import copy_record, kernel
from .graph import ARC, EMPTY


class Trie(NamedTuple):
    children: np.ndarray  # [nodes, symbols]; 0 where no piece goes on that way
    bounds: np.ndarray  # the pieces that end at node n are columns[bounds[n] : bounds[n + 1]]
    columns: np.ndarray


def build_trie(pieces: dict[str, list[int]], symbols: dict[str, int]) -> Trie:
    prefixes = sorted({text[:end] for text in pieces for end in range(len(text) + 1)})
    nodes = {prefix: node for node, prefix in enumerate(prefixes)}
    children = np.zeros((len(nodes), len(symbols)), "i4")
    for prefix in prefixes[1:]:
        children[nodes[prefix[:-1]], symbols[prefix[-1]]] = nodes[prefix]
    endings = [pieces.get(prefix, []) for prefix in prefixes]
    bounds = np.cumsum([0, *map(len, endings)])
    return Trie(children, bounds, np.array([column for columns in endings for column in columns], "u4"))


def merge_pieces(letters: np.ndarray, trie: Trie, filler: int) -> tuple[np.ndarray, np.ndarray]:
    """The arcs of the piece lattice, and the stems that say which characters each piece is made of."""
    room = 4 * len(letters)
    while True:
        arcs, stems = np.empty(room, ARC), np.empty(room, ARC)
        arc_count, stem_count = _merge(letters, trie, filler, arcs, stems, np.empty(room, "i4"))
        if arc_count >= 0:
            return arcs[:arc_count], stems[:stem_count]
        room *= 2


@kernel
def _merge(
    letters: np.ndarray, trie: Trie, filler: int, arcs: np.ndarray, stems: np.ndarray, nodes: np.ndarray
) -> tuple[int, int]:
    """Walk the trie along every path. A stem is a piece's beginning, and `nodes` has its place in the trie.

    Returns how many `arcs` and `stems` were filled, or -1 if either has too little room.
    """
    children, bounds, columns = trie
    first_stem = np.zeros(letters[-1].target + 2, np.int64)
    arc_count = stem_count = 0
    for letter in letters:
        is_symbol = letter.token != EMPTY and letter.token != filler
        if not is_symbol:
            if arc_count == len(arcs):
                return -1, -1
            copy_record(arcs[arc_count], letter)
            arc_count += 1
        if is_symbol or letter.reading >= 0:  # "no mark" may lie inside a piece
            first = first_stem[letter.source]
            for stem in range(first - is_symbol, first_stem[letter.source + 1]):
                node = nodes[stem] if stem >= first else 0  # the extra turn starts a new piece
                if is_symbol:
                    node = children[node, letter.token]
                    if node == 0:
                        continue
                endings = bounds[node + 1] - bounds[node] if is_symbol else 0
                if stem_count == len(stems) or arc_count + endings > len(arcs):
                    return -1, -1
                copy_record(stems[stem_count], letter)
                nodes[stem_count] = node
                longer = stems[stem_count]
                stem_count += 1
                if stem >= first:
                    longer.source = stems[stem].source
                    longer.weight += stems[stem].weight
                    longer.stem = stem
                    longer.optional = False
                for ending in range(endings):
                    copy_record(arcs[arc_count], longer)
                    arcs[arc_count].token = columns[bounds[node] + ending]
                    arc_count += 1
        first_stem[letter.target + 1] = stem_count
    return arc_count, stem_count
