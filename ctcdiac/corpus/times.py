"""Word and letter times, as CTM and as Praat TextGrids. Times count from the start of the audio file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..manifest import Row
from ..orthography import Orthography
from .export import Marked


class Interval(NamedTuple):
    start: float
    end: float
    text: str
    confidence: float


def write_ctm(marked: Iterable[Marked], path: Path, orthography: Orthography, *, tier: str) -> None:
    """A line for each of the "words" or "letters": file, channel, start, duration, text, confidence."""
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        for item in marked:
            if item.text is None:
                continue
            name = re.sub(r"\s", "_", _recording(item.row))
            offset = item.row.offset
            for start, end, text, confidence in _tiers(item, orthography)[tier]:
                file.write(f"{name} 1 {offset + start:.3f} {end - start:.3f} {text} {confidence:.4f}\n")


def write_textgrids(marked: Iterable[Marked], folder: Path, orthography: Orthography) -> None:
    """One file for each row, named as its audio is. A segment's name ends in its offset."""
    folder.mkdir()
    repeats: Counter[str] = Counter()
    for item in marked:
        if item.text is None:
            continue
        offset = item.row.offset
        stem = f"{folder / _recording(item.row)}" + (f"_{offset:.3f}" if offset else "")
        path = Path(f"{stem}.TextGrid")
        while path.exists():
            repeats[stem] += 1
            path = Path(f"{stem}_{repeats[stem] + 1}.TextGrid")
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = _textgrid(_tiers(item, orthography), offset, item.record["seconds"])
        path.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="replace")


def _recording(row: Row) -> str:
    """The audio's path within the corpus, with no suffix."""
    audio = row.audio
    return _subfolders(audio.parent.absolute(), row.manifest.folder.absolute()) + audio.stem


@lru_cache(maxsize=1024)
def _subfolders(folder: Path, corpus: Path) -> str:
    """What leads down to `folder` from the corpus's own or, if it lies outside, from the last that they share."""
    shared = next((parent for parent in (corpus, *corpus.parents) if folder.is_relative_to(parent)), folder.anchor)
    return "".join(f"{part}/" for part in folder.relative_to(shared).parts if part != "..")


def _tiers(item: Marked, orthography: Orthography) -> dict[str, list[Interval]]:
    """The final text's times. A corrected word has those of the one it replaces, and confidence 1."""
    old, new = item.record["words"], (item.text or "").split()
    bare = [orthography.strip(word["text"]) for word in old], list(map(orthography.strip, new))
    if bare[0] == bare[1]:
        changes = [("equal", 0, len(old), 0, len(new))]
    else:
        changes = list(SequenceMatcher(None, *bare, autojunk=False).get_opcodes())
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
