"""How hard a writing system is for a CTC model, after Taguchi and Chiang (2024).

Importing this needs no extra. Whatever needs the `complexity` extra, or torch, loads it when it is called.
"""

from .attention import Logographicity, WordAttention, logographicity
from .correlations import Correlation, correlate
from .measures import ceps, cer, entropy, graphemes
from .phonemes import phonemize
from .spellings import SPELLINGS, clean, respell
from .tables import phoneme_inventory, read_table

__all__ = [
    "SPELLINGS",
    "Correlation",
    "Logographicity",
    "WordAttention",
    "ceps",
    "cer",
    "clean",
    "correlate",
    "entropy",
    "graphemes",
    "logographicity",
    "phoneme_inventory",
    "phonemize",
    "read_table",
    "respell",
]
