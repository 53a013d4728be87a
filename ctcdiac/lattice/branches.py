"""Several ways through one word, side by side in a graph of characters."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .graph import ARC, UNSETTLED
from .join import join
from .spelling import Speller

NO_WEIGHTS = np.empty((0, 0), "f4")


class Fork(NamedTuple):
    """The `branches` replace the arcs of the units from `first` to before `end`. Each counts its states from 0."""

    first: int
    end: int
    branches: list[np.ndarray]


def spell_branch(text: str, speller: Speller, complete: bool, weights: np.ndarray = NO_WEIGHTS) -> np.ndarray:
    """The arcs of `text`, with nothing before its first letter or after its last."""
    ids, inventory = speller.encode(text, complete=complete)
    boundaries = speller.boundaries[False, True]._replace(open_ends=False)
    arcs = join(ids, inventory.kinds, inventory.arcs, weights, boundaries[:])[0][1:-1]
    arcs["source"] -= 1
    arcs["target"] -= 1
    return arcs


def add_branches(arcs: np.ndarray, forks: Iterable[Fork]) -> np.ndarray:
    """States are put in order of how far along the text they lie, so that a band of them crosses every branch."""
    spelling = np.flatnonzero(arcs["reading"] >= UNSETTLED)
    units, count = arcs["unit"][spelling].astype(int), int(arcs["target"][-1]) + 1
    places, added = [np.arange(count, dtype=float)], []
    is_kept, is_inner = np.ones(len(arcs), bool), np.zeros(count, bool)
    for first, end, branches in forks:
        old = spelling[slice(*units.searchsorted([first, end]))]
        branches = [branch.copy() for branch in branches if len(branch)]
        if not (len(old) and branches):  # the model cannot spell this word
            continue
        start, stop = int(arcs["source"][old[0]]), int(arcs["target"][old[-1]])
        is_kept[old], is_inner[start + 1 : stop] = False, True
        for branch in branches:
            length = int(branch["target"][-1])
            states = np.array([start, *range(count, count + length - 1), stop])
            branch["source"], branch["target"] = states[branch["source"]], states[branch["target"]]
            places.append(start + (stop - start) / length * np.arange(1, length))
            count += length - 1
        added += branches
    arcs = np.concatenate([arcs[is_kept & ~is_inner[arcs["source"]] & ~is_inner[arcs["target"]]], *added], dtype=ARC)
    places[0][is_inner] = np.inf
    numbers = np.concatenate(places).argsort(kind="stable").argsort()
    arcs["source"], arcs["target"] = numbers[arcs["source"]], numbers[arcs["target"]]
    return arcs.take(arcs["target"].argsort(kind="stable"))
