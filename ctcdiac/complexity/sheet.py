"""A CSV or TSV table, as a spreadsheet in any country saves it."""

import csv
import io
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import read_text


class SheetRow(NamedTuple):
    place: str
    cells: dict[str, str]

    def get(self, column: str) -> str:
        return self.cells.get(_key(column), "").strip()

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")


def read_sheet(path: str | os.PathLike, *columns: str) -> Iterator[SheetRow]:
    """The rows below the header, which is the first line that names one of `columns` among others."""
    lines, wanted = io.StringIO(read_text(path)).readlines(), set(map(_key, columns))
    for start, line in enumerate(lines):
        delimiter = max(",;\t|", key=line.count)
        if delimiter in line and wanted & set(map(_key, line.split(delimiter))):
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            break
    else:
        raise InputError(f"{path} needs a column named {' or '.join(columns)}, in a CSV or TSV table")
    try:
        titles = next(reader)
        header = [_key(title) for title in titles]
        if twice := [title for title in titles if _key(title) and header.count(_key(title)) > 1]:
            raise csv.Error(f"two columns are named {twice[0]!r}")
        for cells in reader:
            if any(map(str.strip, cells[len(header) :])):
                raise csv.Error(f"more values than the {len(header)} columns: a {delimiter!r} in a value?")
            if cells != titles and any(map(str.strip, cells)):
                yield SheetRow(
                    f"{Path(path).name}, line {start + reader.line_num}", dict(zip(header, cells, strict=False))
                )
    except csv.Error as error:
        raise InputError(f"{Path(path).name}, line {start + reader.line_num}: {error}") from error


@lru_cache
def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", title).casefold()
