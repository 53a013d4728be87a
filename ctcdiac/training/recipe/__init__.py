"""The recipe behind the built-in model: manifest rows in, a folder for `Diacritizer(model=folder)` out."""

from .run import Settings, train

__all__ = ["Settings", "train"]
