"""Write a new file or folder whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def creating(destination: Path, *, replace: bool = False) -> Iterator[Path]:
    """A path to write to, which becomes `destination` if all goes well."""
    is_empty_folder = destination.is_dir() and not any(destination.iterdir())
    if os.path.lexists(destination) and not (replace or is_empty_folder):
        raise InputError(f"{destination} exists: remove it, or choose another output")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".ctcdiac-") as folder:
        scratch = Path(folder) / "new"
        yield scratch
        if is_empty_folder and scratch.is_file():
            raise InputError(f"{destination} is a folder, and this output is one file")
        scratch.replace(destination)
