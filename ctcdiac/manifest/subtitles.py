"""SRT and WebVTT files, as a transcript that can be given its marks in place."""

import html
import os
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from unicodedata import category

from ..errors import InputError
from ..files import read_text

SUBTITLE_SUFFIXES = (".srt", ".vtt")
TEXT_SUFFIXES = (".txt", *SUBTITLE_SUFFIXES)

_TIMES = re.compile(r"\W*\d+:\d[\d\s:.,،٫]*(-+ ?>|[–—]+>|→)")
_NOT_A_CUE = re.compile(r"\ufeff?(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
# A line break or hard space, a tag or an override such as {\an8}, and a character or its reference.
_TOKEN = re.compile(r"(<br\s*/?>|\\[nh])|(</?[a-z0-9][^<>]*>|\{\\[^{}]*\}|\ufeff)|&#?\w+;|.", re.I | re.S)


def is_subtitles(path: str | os.PathLike) -> bool:
    return os.fspath(path).lower().endswith(SUBTITLE_SUFFIXES)


class Subtitles:
    """`text` is what the cues say, a line for each of theirs. Their times are not used."""

    def __init__(self, path: str | os.PathLike) -> None:
        self.path, self._source = path, read_text(path, as_typed=True)
        lines = self._source.splitlines(keepends=True)
        if not any(map(_TIMES.match, lines)):
            raise InputError(f"{path} has no cue: no line is like 00:00:01,000 --> 00:00:02,500")
        starts = [0, *accumulate(map(len, lines))]
        self._characters = [
            (character, *token.span())
            for index in _cue_lines(lines)
            for token in _TOKEN.finditer(self._source, starts[index], starts[index + 1])
            for character in (" " if token[1] else "" if token[2] else html.unescape(token[0]))
        ]
        self._said = "".join(character for character, _, _ in self._characters)
        self.text = "\n".join(filter(None, map(str.strip, self._said.splitlines())))

    def marked(self, text: str) -> str:
        """The file with the marks of `text`, and all else as it was."""
        old, new = list(_clusters(self._said)), [text[start:end] for start, end in _clusters(text)]
        if len(old) != len(new):
            raise InputError(f"the text for {self.path} has other letters than its cues: change them in that file")
        pieces, done = [], 0
        for (start, end), cluster in zip(old, new, strict=True):
            if cluster != self._said[start:end]:
                for index, (_, first, last) in enumerate(self._characters[start:end]):
                    pieces += [self._source[done:first], "" if index else cluster]
                    done = last
        return "".join(pieces) + self._source[done:]


def _cue_lines(lines: list[str]) -> Iterator[int]:
    """Blank lines are often missing or doubled, so a cue's text runs up to the next cue's number, or a comment."""
    is_vtt, in_cue = lines[0].lstrip("\ufeff").startswith("WEBVTT"), False
    filled = [index for index, line in enumerate(lines) if line.strip()]
    for index, following in pairwise([*filled, None]):
        assert index is not None
        line, opens_block = lines[index], not lines[index - 1].strip()
        if _TIMES.match(line):
            in_cue = True
        elif is_vtt and opens_block and _NOT_A_CUE.match(line):
            in_cue = False
        elif in_cue:
            before_times = following is not None and _TIMES.match(lines[following])
            is_name = re.fullmatch(r"\W*\d+\W*", line) and (opens_block or following == index + 1)
            if not (before_times and (is_name or (is_vtt and opens_block and following == index + 1))):
                yield index


def _clusters(text: str) -> Iterator[tuple[int, int]]:
    """Where each character but a space starts, and where its marks end."""
    starts = [index for index, character in enumerate(text) if category(character)[0] != "M"]
    return ((start, end) for start, end in pairwise([*starts, len(text)]) if not text[start].isspace())
