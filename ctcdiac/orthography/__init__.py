"""Writing systems as data: how a text splits into letters, and the readings of each."""

from .base import Orthography, Unit
from .latin import latin_orthography

__all__ = ["Orthography", "Unit", "latin_orthography"]
