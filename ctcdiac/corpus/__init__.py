"""Whole corpora: mark, review, export and score them."""

from .batch import diacritize_corpus
from .export import export_job
from .job import run_job
from .plot import plot_path
from .review import review_job, show
from .scoring import evaluate_files

__all__ = ["diacritize_corpus", "evaluate_files", "export_job", "plot_path", "review_job", "run_job", "show"]
