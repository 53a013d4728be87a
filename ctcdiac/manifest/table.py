"""Manifests as tables: CSV, TSV, and LJSpeech's `metadata.csv`."""

import csv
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
            if self._spills(cells):
                problem = f"more values than the {self._width} columns: a {self.delimiter!r} in a text?"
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

    def names_audio(self, cell: str) -> bool:
        return bool(name := cell.strip('" \n')) and self.find_audio(name) is not None

    @property
    def _width(self) -> int:
        """How many columns there are, up to the last with a title."""
        return max((number for number, column in enumerate(self.columns, 1) if column), default=0)

    def _spills(self, cells: list[str]) -> bool:
        """Whether a text runs past the columns, or into the untitled ones that a spreadsheet then adds."""
        return any(map(str.strip, cells[len(self.columns) :])) or any(
            cell.startswith(" ") and cell.strip() for cell in cells[self._width :]
        )

    def _records(self) -> Iterator[tuple[int, str]]:
        """Each row's first line number and its text, which a quoted cell may carry over several lines."""
        start, held = 0, ""
        for number, line in islice(self.lines(), len(self.preamble), None):
            if held and self._are_two_rows(held, line):  # so the quote was only a character
                yield start, held
                held = ""
            start, held = (start, held + line) if held else (number, line)
            if not self._ends_in_quotes(held):
                yield start, held
                held = ""
        if held:
            yield start, held

    def _are_two_rows(self, first: str, second: str) -> bool:
        """Each has all the columns, and the second has an audio file if the first does."""
        rows = [text.split(self.delimiter) for text in (first, second)]
        if min(map(len, rows)) < len(self.columns):
            return False
        return any(map(self.names_audio, rows[1])) or not any(map(self.names_audio, rows[0]))

    def _ends_in_quotes(self, text: str) -> bool:
        if not self.quoting or '"' not in text:
            return False
        return _unquote(text, self.delimiter, self.padded) is None and bool(
            _unquote(text + '"', self.delimiter, self.padded)
        )


class LJSpeech(Table):
    """`id|text|normalized_text`, or any other table with no header; the audio is `wavs/<id>.wav`."""

    def audio_places(self, name: str) -> Iterator[Path]:
        if not Path(name).suffix:
            yield self.folder / "wavs" / f"{name}.wav"
        yield from super().audio_places(name)

    def find_text_column(self, row: Row) -> str:
        if not self.text_column and row.fields.get("normalized_text", "").strip():
            return "normalized_text"
        return super().find_text_column(row)


def open_table(path: Path, lines: list[str], audio_column: str | None, text_column: str | None) -> Table:
    """The table that begins with `lines`. Its header is the line that names the most columns we look for."""
    audio_names = (audio_column, *AUDIO_COLUMNS) if audio_column else AUDIO_COLUMNS
    text_names = (text_column, *TEXT_COLUMNS) if text_column else TEXT_COLUMNS
    candidates = []
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = tuple(cell.strip() for cell in _unquote(line.rstrip(), delimiter, True) or [line])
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
    """`table` laid out as `lines` are, if they have LJSpeech's "|" or a column of audio files."""

    def names_audio(line: str, delimiter: str) -> bool:
        return delimiter in line and any(map(table.names_audio, line.split(delimiter)))

    piped = sum("|" in line for line in lines) >= sum(bool(line.strip()) for line in lines) / 2
    found = (d for line in lines for d in DELIMITERS if names_audio(line, d))
    delimiter = next(found, "|" if piped else None)
    if delimiter is None:
        return None

    def is_title(line: str) -> bool:
        opens_quote = line.count('"') % 2
        return not (delimiter in line.strip(f'{delimiter}" \n') or opens_quote or names_audio(line, delimiter))

    titles = list(takewhile(is_title, lines))
    body = [line for line in lines[len(titles) :] if line.strip()]
    if not body:
        return None
    quoting = delimiter != "|" or body[0].startswith('"') or any('""' in line for line in body)
    table = replace(table, delimiter=delimiter, preamble=titles, quoting=quoting, padded=_is_padded(body[0], delimiter))
    rows = [table.split(line) for line in body]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width < 2:
        return None
    columns = list(zip(*(row[:width] for row in rows if len(row) >= width), strict=True))
    return replace(table, columns=_name_columns(table, columns))


def _is_padded(line: str, delimiter: str) -> bool:
    return line.count(f"{delimiter} ") == line.count(delimiter) > 0


def _name_columns(table: Table, columns: list[tuple[str, ...]]) -> list[str]:
    """Tell the audio and the text, in any order, from speakers, lengths and the like."""

    def files(index: int) -> tuple[int, bool]:
        found = set(filter(table.names_audio, columns[index]))
        return len(found), any("." in name for name in found)  # a row's number may be another row's id

    def sentences(index: int) -> int:
        cells = {cell.strip() for cell in columns[index]}
        return sum(any(map(str.isalpha, cell)) and (" " in cell or not cell.isascii()) for cell in cells)

    indices = range(len(columns))
    audio = max(indices, key=lambda index: (files(index), not sentences(index)))
    counts = {index: sentences(index) for index in indices if index != audio}
    if not any(counts.values()):  # single words in Latin letters
        counts = {index: len({cell for cell in columns[index] if any(map(str.isalpha, cell))}) for index in counts}
    # The first, because a transliteration or a translation follows its text.
    text = max(counts, key=lambda index: counts[index] > max(counts.values()) / 2)
    names = {audio: "id", text: "text"}
    if text + 1 in counts:
        pairs = [(set(a), set(b)) for a, b in zip(columns[text], columns[text + 1], strict=True) if b.strip()]
        if sum(len(a & b) > len(a) / 2 for a, b in pairs) >= len(pairs) / 2:
            names[text + 1] = "normalized_text"
    repeating = [index for index in indices if index not in names and len(set(columns[index])) <= len(columns[0]) / 2]
    names |= dict.fromkeys(repeating[:1], "speaker")
    return [names.get(index, "") for index in indices]


def _unquote(text: str, delimiter: str, padded: bool) -> list[str] | None:
    """The cells of one row of CSV, or None if its quotes are not CSV's."""
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=padded, strict=True))
    except csv.Error:
        return None


def _untitled(index: int) -> str:
    return f"column_{index + 1}"
