"""Word and letter times, as CTM and as Praat TextGrids. Times count from the start of the audio file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from ..manifest import Row
from ..orthography import Orthography
from .corrections import Marked


class Interval(NamedTuple):
    start: float
    end: float
    text: str
    confidence: float


def write_ctm(marked: Iterable[Marked], path: Path, orthography: Orthography, *, tier: str) -> None:
    """A sorted line for each of the "words" or "letters": recording, channel, start, duration, text, confidence."""
    names, blocks = {}, defaultdict(list)
    for item in (item for item in marked if item.text):
        audio, offset = os.path.abspath(item.row.audio), item.row.offset
        names[audio] = Path(re.sub(r"\s", "_", _recording(item.row)))
        intervals = _tiers(item, orthography)[tier]
        blocks[audio].append(
            "".join(f"{offset + a:.3f} {b - a:.3f} {text} {sure:.4f}\n" for a, b, text, sure in intervals)
        )
    # An id has no path, so the folders that differ are joined to it, and only where two files share a name.
    stems, repeats, ids = Counter(name.name for name in names.values()), Counter[str](), dict[str, str]()
    shared = os.path.commonpath([name.parent for name in names.values()] or [Path()])
    for audio, name in names.items():
        stem = "_".join(name.relative_to(shared).parts) if stems[name.name] > 1 else name.name
        ids[_unused(stem, ids.__contains__, repeats)] = audio
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        for recording, audio in sorted(ids.items()):
            lines = sorted("".join(blocks[audio]).splitlines(), key=lambda line: float(line.split()[0]))
            file.writelines(f"{recording} 1 {line}\n" for line in lines)


def write_textgrids(marked: Iterable[Marked], folder: Path, orthography: Orthography) -> None:
    """One file for each row, named as its audio is. A segment's name ends in its offset."""
    folder.mkdir()
    repeats: Counter[str] = Counter()
    for item in (item for item in marked if item.text):
        offset = item.row.offset
        stem = f"{folder / _recording(item.row)}" + (f"_{offset:.3f}" if offset else "")
        path = Path(_unused(stem, lambda name: os.path.exists(f"{name}.TextGrid"), repeats) + ".TextGrid")
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = _textgrid(_tiers(item, orthography), offset, item.record["seconds"])
        path.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="replace")


def _unused(stem: str, is_taken: Callable[[str], bool], repeats: Counter[str]) -> str:
    name = stem
    while is_taken(name):
        repeats[stem] += 1
        name = f"{stem}_{repeats[stem] + 1}"
    return name


def _recording(row: Row) -> str:
    """The audio's path with no suffix, from the corpus's folder or the last that they share."""
    cell = row.fields[row.audio_column]
    if isinstance(cell, dict) and "address" in cell:
        return Path(cell.get("path") or f"row_{row.line}").stem
    audio, corpus = Path(os.path.abspath(row.audio)), row.manifest.folder
    shared = next((parent for parent in (corpus, *corpus.parents) if audio.is_relative_to(parent)), audio.anchor)
    return audio.relative_to(shared).with_suffix("").as_posix()


def _tiers(item: Marked, orthography: Orthography) -> dict[str, list[Interval]]:
    """The final text's times. A corrected word has those of the one it replaces, and confidence 1."""
    old, new = item.record["words"], (item.text or "").split()
    bare = [orthography.strip(word["text"]) for word in old], list(map(orthography.strip, new))
    changes: list = [("equal", 0, len(old), 0, len(new))]
    if bare[0] != bare[1]:
        changes = SequenceMatcher(None, *bare, autojunk=False).get_opcodes()
    words: list[Interval] = []
    letters: list[Interval] = []
    for kind, i, i_end, j, j_end in changes:
        if kind == "equal":
            for word, text in zip(old[i:i_end], new[j:j_end], strict=True):
                if word["heard"]:
                    words.append(_retyped(word, text))
                    typed = word["letters"] if text == word["text"] else None
                    forms = [x["text"] for x in typed] if typed else [u.text for u in orthography.slots(text)]
                    letters += map(_retyped, word["letters"], forms)
        elif j < j_end:
            # Words with other letters share the time between their neighbours, and have no letter times.
            before = words[-1].end if words else 0.0
            after = next((word["start"] for word in old[i_end:] if word["heard"]), item.record["seconds"])
            heard = [word for word in old[i:i_end] if word["heard"]]
            start, end = (heard[0]["start"], heard[-1]["end"]) if heard else (before, after)
            step = (end - start) / (j_end - j)
            words += [Interval(start + k * step, start + (k + 1) * step, w, 1.0) for k, w in enumerate(new[j:j_end])]
    return {"words": words, "letters": letters}


def _retyped(part: dict, text: str) -> Interval:
    return Interval(part["start"], part["end"], text, part["confidence"] if text == part["text"] else 1.0)


def _textgrid(tiers: dict[str, list[Interval]], offset: float, seconds: float) -> Iterator[str]:
    def span(start: float, end: float, indent: int) -> Iterator[str]:
        yield f"{' ' * indent}xmin = {offset + start:.3f}"
        yield f"{' ' * indent}xmax = {offset + end:.3f}"

    yield 'File type = "ooTextFile"\nObject class = "TextGrid"\n'
    yield from span(0, seconds, 0)
    yield f"tiers? <exists>\nsize = {len(tiers)}\nitem []:"
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        tiles = _tile(intervals, seconds)
        yield f'    item [{number}]:\n        class = "IntervalTier"\n        name = "{name}"'
        yield from span(0, seconds, 8)
        yield f"        intervals: size = {len(tiles)}"
        for index, (start, end, text) in enumerate(tiles, 1):
            yield f"        intervals [{index}]:"
            yield from span(start, end, 12)
            yield '            text = "{}"'.format(text.replace('"', '""'))


def _tile(intervals: list[Interval], seconds: float) -> list[tuple[float, float, str]]:
    """Praat wants no gap, overlap or empty interval. A text with no time joins the one before it."""
    tiles: list[tuple[float, float, str]] = []
    waiting: list[str] = []
    position = 0.0
    for interval in intervals:
        start, end = max(position, round(interval.start, 3)), min(round(interval.end, 3), seconds)
        if end > start:
            tiles += [(position, start, "")] if start > position else []
            tiles.append((start, end, " ".join([*waiting, interval.text])))
            position, waiting = end, []
        elif tiles:
            tiles[-1] = (*tiles[-1][:2], f"{tiles[-1][2]} {interval.text}")
        else:
            waiting.append(interval.text)
    return tiles + ([(position, seconds, "")] if position < seconds else [])
