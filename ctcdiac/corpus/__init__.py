"""Whole corpora: mark them, review them, and export them."""

from .batch import diacritize_corpus
from .plot import plot_path
from .review import show

__all__ = ["diacritize_corpus", "plot_path", "show"]
