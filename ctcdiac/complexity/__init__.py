"""How hard a writing system is for a CTC model, after Taguchi and Chiang (2024).

Importing this needs no extra. Whatever needs the `complexity` extra, or torch, loads it when it is called.
"""

from .attention import Logographicity, WordAttention, logographicity
from .correlations import Correlation, correlate
from .measures import ceps, cer, entropy, graphemes
from .phonemes import phonemize
from .plots import check_plot_path, plot_attention, plot_correlations
from .spellings import SPELLINGS, clean, respell, respell_lines, speller
from .tables import phoneme_inventory, read_table, read_texts, recognition_errors

__all__ = [
    "SPELLINGS",
    "Correlation",
    "Logographicity",
    "WordAttention",
    "ceps",
    "cer",
    "check_plot_path",
    "clean",
    "correlate",
    "entropy",
    "graphemes",
    "logographicity",
    "phoneme_inventory",
    "phonemize",
    "plot_attention",
    "plot_correlations",
    "read_table",
    "read_texts",
    "recognition_errors",
    "respell",
    "respell_lines",
    "speller",
]
