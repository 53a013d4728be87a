"""Manifests as tables: CSV, TSV, and LJSpeech's `metadata.csv`."""

import csv
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path

from ..errors import InputError
from .base import AUDIO_COLUMNS, TEXT_COLUMNS, Manifest, Row, find_column, undecoded

DELIMITERS = ",\t;|"


@dataclass
class Table(Manifest):
    """Rows of cells under `columns`, after the `preamble`: any title lines and the header, as typed."""

    delimiter: str = ","
    columns: list[str] = field(default_factory=list)
    preamble: list[str] = field(default_factory=list)
    quoting: bool = True
    padded: bool = False  # whether a space follows each delimiter

    def __iter__(self) -> Iterator[Row]:
        header = self.preamble[-1] if self.preamble else None
        for number, record in self._records():
            cells = self.split(record)
            if record == header or not any(map(str.strip, cells)):
                continue
            if any(map(str.strip, cells[len(self.columns) :])):
                problem = (
                    f"{len(cells)} values for {len(self.columns)} columns: a {self.delimiter!r} in a text?"
                )
                yield Row(self, number, record.rstrip("\n"), problem)
                continue
            cells += [""] * (len(self.columns) - len(cells))
            # An untitled column counts only where it holds something.
            fields = {
                column or _untitled(index): cell
                for index, (column, cell) in enumerate(zip(self.columns, cells, strict=False))
                if column or cell.strip()
            }
            yield undecoded(self, number, record) or Row(self, number, fields)

    def write(self, destination: Path, rows: Iterable[Row]) -> None:
        with self.path.open("rb") as original:
            first = original.readline()
        # Excel needs the byte-order mark to read UTF-8, and most other programs do not want it.
        encoding = "utf-8-sig" if first.startswith("\ufeff".encode()) else "utf-8"
        newline = "\r\n" if first.endswith(b"\r\n") else "\n"
        with destination.open("w", encoding=encoding, errors="surrogateescape", newline=newline) as file:
            file.writelines(self.preamble)
            writer = csv.writer(file, delimiter=self.delimiter, lineterminator="\n")
            for row in rows:
                if isinstance(row.content, str):
                    file.write(row.content + "\n")
                    continue
                cells = [row.fields.get(name or _untitled(i), "") for i, name in enumerate(self.columns)]
                if self.quoting:
                    writer.writerow(cells)
                elif any(self.delimiter in cell or "\n" in cell for cell in cells):
                    raise row.error(f"this format cannot hold a line break or {self.delimiter!r} in a text")
                else:
                    file.write(self.delimiter.join(cells) + "\n")

    def split(self, record: str) -> list[str]:
        cells = _unquote(record, self.delimiter, self.padded) if self.quoting else None
        cells = cells or record.rstrip("\n").split(self.delimiter)
        return [cell.lstrip(" ") for cell in cells] if self.padded else cells

    def _records(self) -> Iterator[tuple[int, str]]:
        """Each row's first line number and its text, which a quoted cell may carry over several lines."""
        start, held = 0, ""
        for number, line in islice(self.lines(), len(self.preamble), None):
            if held and self._is_whole(held) and self._is_whole(line):  # so the quote was only a character
                yield start, held
                held = ""
            start, held = (start, held + line) if held else (number, line)
            if not self._ends_in_quotes(held):
                yield start, held
                held = ""
        if held:
            yield start, held

    def _is_whole(self, text: str) -> bool:
        return text.count(self.delimiter) >= len(self.columns) - 1

    def _ends_in_quotes(self, text: str) -> bool:
        if not self.quoting or '"' not in text:
            return False
        return _unquote(text, self.delimiter, self.padded) is None and bool(
            _unquote(text + '"', self.delimiter, self.padded)
        )


class LJSpeech(Table):
    """`id|text|normalized_text` with no header; the audio is `wavs/<id>.wav`."""

    def audio_places(self, name: str) -> list[Path]:
        folders = [self.folder / "wavs", self.folder / "wav", self.folder]
        return [folder / f"{name}{suffix}" for folder in folders for suffix in (".wav", "", ".flac", ".mp3")]

    def text_columns(self, row: Row) -> list[str]:
        spoken = row.fields.get("normalized_text", "")
        if self.text_column or not spoken.strip():
            return super().text_columns(row)
        return ["normalized_text", "text"] if spoken == row.fields["text"] else ["normalized_text"]


def open_table(path: Path, lines: list[str], audio_column: str | None, text_column: str | None) -> Table:
    """The table that begins with `lines`. Its header is the line that names the most columns we look for."""
    audio_names = (audio_column, *AUDIO_COLUMNS) if audio_column else AUDIO_COLUMNS
    text_names = (text_column, *TEXT_COLUMNS) if text_column else TEXT_COLUMNS
    candidates = []
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = tuple(cell.strip() for cell in _unquote(line.rstrip(), delimiter, True) or [])
            known = sum(find_column(cells, names) is not None for names in (audio_names, text_names))
            # With no known name anywhere, it is the first line with several cells.
            rank = (known, sum(map(bool, cells)) > 1, -index, len(cells))
            candidates.append((rank, index, delimiter, cells))
    (known, *_), index, delimiter, cells = max(candidates)

    if not known and (table := _headerless(LJSpeech(path, audio_column or "id", text_column), lines)):
        return table

    repeated = [name for name, count in Counter(filter(None, cells)).items() if count > 1]
    if repeated:
        raise InputError(f"{path.name}, line {index + 1}: two columns are named {repeated[0]!r}")
    header = lines[index]
    # Common Voice writes quotation marks as they are, until a spreadsheet saves it and doubles them.
    common_voice = delimiter == "\t" and {"client_id", "path", "sentence"} <= set(header.split())
    quoting = not common_voice or any('""' in line for line in lines)
    preamble = lines[: index + 1]
    return Table(
        path,
        audio_column,
        text_column,
        delimiter,
        list(cells),
        preamble,
        quoting,
        _is_padded(header, delimiter),
    )


def _headerless(table: LJSpeech, lines: list[str]) -> LJSpeech | None:
    """`table` laid out as `lines` are, if they have LJSpeech's "|" or begin with the names of audio files."""

    def names_audio(line: str, delimiter: str) -> bool:
        name = line.split(delimiter)[0].strip('" ')
        return delimiter in line and any(map(os.path.isfile, table.audio_places(name)))

    piped = sum("|" in line for line in lines) >= sum(bool(line.strip()) for line in lines) / 2
    found = (d for d in DELIMITERS if any(names_audio(line, d) for line in lines))
    delimiter = next(found, "|" if piped else None)
    if delimiter is None:
        return None

    def is_title(line: str) -> bool:
        return delimiter not in line.strip(f'{delimiter}" \n') and not names_audio(line, delimiter)

    titles = list(takewhile(is_title, lines))
    body = [line for line in lines[len(titles) :] if line.strip()]
    if not body:
        return None
    quoting = delimiter != "|" or body[0].startswith('"') or any('""' in line for line in body)
    table = replace(
        table, delimiter=delimiter, preamble=titles, quoting=quoting, padded=_is_padded(body[0], delimiter)
    )
    return replace(table, columns=_ljspeech_columns([table.split(line) for line in body]))


def _is_padded(line: str, delimiter: str) -> bool:
    return line.count(f"{delimiter} ") == line.count(delimiter) > 0


def _ljspeech_columns(rows: list[list[str]]) -> list[str]:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width == 2:
        return ["id", "text"]
    rest = [""] * (width - 3)
    # Multi-speaker corpora put a speaker's name or number before or after the text.
    filled = [row for row in rows if len(row) >= 3 and row[1].strip() and row[2].strip()]
    alike = sum(len(set(row[1]) & set(row[2])) > len(set(row[1])) / 2 for row in filled)
    if alike >= len(filled) / 2:
        return ["id", "text", "normalized_text", *rest]
    second, third = (sum(len(text) for text in {row[i] for row in filled}) for i in (1, 2))
    return ["id", "text", "speaker", *rest] if second > third else ["id", "speaker", "text", *rest]


def _unquote(text: str, delimiter: str, padded: bool) -> list[str] | None:
    """The cells of one row of CSV, or None if its quotes are not CSV's."""
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=padded, strict=True))
    except csv.Error:
        return None


def _untitled(index: int) -> str:
    return f"column_{index + 1}"
