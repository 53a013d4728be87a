"""The lattice: every way that a text can be marked, spelled in a model's tokens. `graph.py` says what it holds."""

from .build import Lattice, Prior, build_lattice

__all__ = ["Lattice", "Prior", "build_lattice"]
