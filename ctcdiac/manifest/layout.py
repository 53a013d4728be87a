"""Work out a table's delimiter, titles and columns from its first lines."""

import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .base import AUDIO_COLUMNS, PREVIEW, TEXT_COLUMNS, find_column
from .table import Cells, LJSpeech, Table

DELIMITERS = "|,\t;"


def open_table(path: Path, lines: list[str], audio_column: str | None, text_column: str | None) -> Table:
    """The table that begins with `lines`. Its header is the line that names the most columns we look for."""
    audio_names = (audio_column, *AUDIO_COLUMNS) if audio_column else AUDIO_COLUMNS
    text_names = (text_column, *TEXT_COLUMNS) if text_column else TEXT_COLUMNS
    candidates = []
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = tuple(map(str.strip, Table(path, delimiter=delimiter, padded=True).split(line.rstrip())))
            known = sum(find_column(cells, names) is not None for names in (audio_names, text_names))
            # With no known name anywhere, it is the first line with several cells.
            rank = (known, sum(map(bool, cells)) > 1, -index, len(cells))
            candidates.append((rank, index, delimiter, cells))
    (known, *_), index, delimiter, cells = max(candidates)

    # Common Voice writes quotation marks as they are, until a spreadsheet saves it and doubles them.
    common_voice = delimiter == "\t" and {"client_id", "path", "sentence"} <= set(cells)
    quoting = not common_voice or any('""' in line for line in lines)
    padded = _is_padded(lines[index], delimiter)
    table = Table(path, audio_column, text_column, delimiter, list(cells), lines[: index + 1], quoting, padded)

    # One known name may be only a word in a row, or a speaker's.
    if known == 0 or (known == 1 and any(table.has_audio(table.split(line)) for line in table.preamble)):
        table = _without_header(LJSpeech(path, audio_column or "id", text_column), lines) or table
    if isinstance(table, LJSpeech):
        return table
    found = find_column(cells, audio_names)
    _check_header(table, found)
    return table if found or audio_column else replace(table, audio_column=_id_column(table))


def _id_column(table: Table) -> str | None:
    """The column named "id", if it names audio files as LJSpeech's does."""
    column = find_column(tuple(table.columns), ("id",))
    rows = (dict(zip(table.columns, record.cells, strict=False)) for record in islice(table.records(), PREVIEW))
    return column if column and any(table.finds_audio(row.get(column, "")) for row in rows) else None


def _check_header(table: Table, audio_column: str | None) -> None:
    *titles, _ = table.preamble
    place = f"{table.path.name}, line {len(table.preamble)}"
    for name, count in Counter(filter(None, table.columns)).items():
        if count > 1:
            raise InputError(f"{place}: two columns are named {name!r}")
    for number, title in enumerate(titles, 1):
        cells = zip(table.columns, table.split(title), strict=False)
        if table.has_audio(cell for column, cell in cells if column == audio_column):
            raise InputError(f"{place}: the header is below the row on line {number}: move it to the top")


def _without_header(table: LJSpeech, lines: list[str]) -> LJSpeech | None:
    """`table` laid out as `lines` are, if they have LJSpeech's "|" or a column of audio files."""
    delimiter = _delimiter(table, lines)
    if delimiter is None:
        return None
    first = next((line for line in lines if delimiter in line.strip(f'{delimiter}" \n')), "")
    table = replace(table, delimiter=delimiter, columns=["", ""], padded=_is_padded(first, delimiter))
    records = list(islice(table.records(), PREVIEW))
    # LJSpeech itself has no quoting, and its texts have quotation marks.
    if delimiter == "|" and not first.startswith('"') and not any(_needed_quotes(record) for record in records):
        table = replace(table, quoting=False)
        records = list(islice(table.records(), PREVIEW))
    rows = [record.cells for record in records if len(_filled(record.cells)) > 1]
    if not rows:
        return None
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(zip(*(row[:width] for row in rows if len(row) >= width), strict=True))
    names = _name_columns(table, columns)
    script = {name for name, _ in _scripts("".join(columns[names.index("text")])).most_common(1)}
    start = next(record.line for record in records if not _is_title(table, _filled(record.cells), script))
    return replace(table, columns=names, preamble=lines[: start - 1])


def _delimiter(table: Table, lines: list[str]) -> str | None:
    """The one that sets an audio file's name apart in the most lines, or else LJSpeech's."""

    def clips(delimiter: str) -> tuple[int, int]:
        rows = [line.split(delimiter) for line in lines if delimiter in line]
        return sum(any(map(table.finds_audio, row)) for row in rows), sum(map(table.has_audio, rows))

    found = {delimiter: clips(delimiter) for delimiter in DELIMITERS}
    if any(map(any, found.values())):
        return max(found, key=found.__getitem__)
    return "|" if sum("|" in line for line in lines) >= len(_filled(lines)) / 2 else None


def _is_title(table: Table, cells: list[str], script: set[str]) -> bool:
    """Whether `cells` are a lone phrase that is no clip's name or text. Any other line is a row, if a bad one."""
    if len(cells) != 1:
        return not cells
    is_phrase = " " in cells[0] or cells[0].startswith("sep=")  # as Excel names a delimiter
    return is_phrase and not table.has_audio(cells) and script.isdisjoint(_scripts(cells[0]))


def _name_columns(table: Table, columns: list[tuple[str, ...]]) -> list[str]:
    """Tell the audio and the text, in any order, from speakers, lengths and the like."""

    def files(index: int) -> tuple[int, bool]:
        found = {cell for cell in set(columns[index]) if table.has_audio([cell])}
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
        pairs = [(_words(a), _words(b)) for a, b in zip(columns[text], columns[text + 1], strict=True) if b.strip()]
        if sum(len(a & b) >= len(a) / 2 for a, b in pairs) >= len(pairs) / 2:
            names[text + 1] = "normalized_text"
    repeating = [index for index in indices if index not in names and len(set(columns[index])) <= len(columns[0]) / 2]
    names |= dict.fromkeys(repeating[:1], "speaker")
    return [names.get(index, "") for index in indices]


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _needed_quotes(record: Cells) -> bool:
    return '""' in record.text or any("\n" in cell or "|" in cell for cell in record.cells)


def _is_padded(line: str, delimiter: str) -> bool:
    return line.count(f"{delimiter} ") == line.count(delimiter) > 0


def _scripts(text: str) -> Counter[str]:
    return Counter(unicodedata.name(character, "").partition(" ")[0] for character in text if character.isalpha())


def _words(text: str) -> set[str]:
    """The words, without case, marks or punctuation."""
    return {"".join(filter(str.isalpha, word)) for word in unicodedata.normalize("NFD", text).lower().split()} - {""}
