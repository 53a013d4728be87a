"""Subword vocabularies: turn a lattice of characters into one of every way that pieces can spell them."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import copy_record, inline, kernel, record, signed, unsigned
from .graph import ARC, EMPTY

_NODE = record(first_column="u4", endings="u2", goes_on="u2")  # the pieces that end at it, and whether any is longer


class Trie(NamedTuple):
    children: np.ndarray  # [nodes, symbols]; 0 where no piece goes on that way
    nodes: np.ndarray  # of _NODE
    columns: np.ndarray


def build_trie(pieces: dict[str, list[int]], symbols: dict[str, int]) -> Trie:
    prefixes = sorted({text[:end] for text in pieces for end in range(len(text) + 1)})
    nodes = {prefix: node for node, prefix in enumerate(prefixes)}
    children = np.zeros((len(nodes), len(symbols)), "u4")
    for prefix in prefixes[1:]:
        children[nodes[prefix[:-1]], symbols[prefix[-1]]] = nodes[prefix]
    endings = [pieces.get(prefix, []) for prefix in prefixes]
    bounds = np.cumsum([0, *map(len, endings)])
    table = np.array([*zip(bounds[:-1], np.diff(bounds), map(any, children), strict=True)], _NODE)
    return Trie(children, table, np.array([column for columns in endings for column in columns], "u4"))


def merge_pieces(letters: np.ndarray, trie: Trie, filler: int) -> tuple[np.ndarray, np.ndarray]:
    """The arcs of the piece lattice, and the stems that say which characters each piece is made of."""
    room = 2 * len(letters)
    while True:
        arcs, stems = _merge(letters, trie[:], filler, room)
        if len(arcs):
            return arcs, stems
        room *= 2


@kernel
def _merge(letters: np.ndarray, trie: Trie, filler: int, room: int) -> tuple[np.ndarray, np.ndarray]:
    """Walk the trie along every path. A stem is the beginning of a longer piece. No arcs, if `room` is short."""
    children, nodes, columns = trie
    arcs, stems, places = np.empty(room, ARC), np.empty(room, ARC), np.empty(room, np.uint32)  # in the trie
    first_stem = np.empty(letters[-1].target + 2, np.int64)
    first_stem[0] = first_stem[1] = arc_count = stem_count = 0
    for letter in letters:
        is_symbol = letter.token != EMPTY and letter.token != filler
        if not is_symbol:
            if arc_count == room:
                return arcs[:0], stems
            copy_record(arcs[unsigned(arc_count)], letter)
            arc_count += 1
        if is_symbol or letter.reading >= 0:  # "no mark" may lie inside a piece
            first = first_stem[letter.source]
            for stem in range(first - is_symbol, first_stem[unsigned(letter.source + 1)]):
                place = places[unsigned(stem)] if stem >= first else np.uint32(0)  # the extra turn starts a new piece
                if is_symbol:
                    place = children[place, letter.token]
                    if place == 0:
                        continue
                node = nodes[place]
                endings = signed(node.endings) if is_symbol else 0
                if stem_count == room or arc_count + endings > room:
                    return arcs[:0], stems
                longer, places[unsigned(stem_count)] = stems[unsigned(stem_count)], place
                _lengthen(longer, letter, stems, stem if stem >= first else -1)
                stem_count += node.goes_on != 0
                for ending in range(endings):
                    piece = arcs[unsigned(arc_count + ending)]
                    _lengthen(piece, letter, stems, stem if stem >= first else -1)
                    piece.token = columns[unsigned(node.first_column + ending)]
                arc_count += endings
        first_stem[unsigned(letter.target + 1)] = stem_count
    return arcs[:arc_count], stems[:stem_count]


@inline
def _lengthen(longer: np.record, letter: np.record, stems: np.ndarray, stem: int) -> None:
    copy_record(longer, letter)
    if stem >= 0:
        longer.source, longer.weight = stems[unsigned(stem)].source, letter.weight + stems[unsigned(stem)].weight
        longer.stem, longer.optional = stem, False
