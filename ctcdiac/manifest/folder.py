"""A folder of audio files, each with its transcript in a `.txt` file of the same name."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from .base import Manifest, Row

AUDIO_SUFFIXES = frozenset(".aac .aif .aiff .flac .m4a .mp3 .oga .ogg .opus .wav .webm .wma".split())  # noqa: SIM905


class Folder(Manifest):
    """Rows come in order of name, subfolders included. A row's `line` is its place in that order."""

    @property
    def folder(self) -> Path:
        return self.path

    def __iter__(self) -> Iterator[Row]:
        for number, audio in enumerate(_audio_files(self.path), 1):
            name = audio.relative_to(self.path).as_posix()
            places = [audio.with_suffix(".txt"), audio.with_suffix(".TXT"), Path(f"{audio}.txt")]
            try:
                transcript = next(filter(os.path.isfile, places), places[0])
                text = transcript.read_text(encoding="utf-8-sig").strip()
            except OSError as error:
                yield Row(self, number, name, f"cannot read the .txt file beside {name}: {error.strerror}")
            except UnicodeError:
                yield Row(self, number, name, f"the .txt file beside {name} is not UTF-8: save it as UTF-8")
            else:
                yield Row(self, number, {"audio_filepath": name, "text": text})

    def check_columns(self) -> None:
        if not any(isinstance(row.content, dict) for row in self):
            raise InputError(
                f"{self.path} has no audio file with a UTF-8 .txt file beside it; "
                "if the transcripts are in a manifest, pass that file"
            )

    def write(self, destination: Path, rows: Iterable[Row]) -> None:
        destination.mkdir()
        for row in rows:
            name = row.content if isinstance(row.content, str) else row.content["audio_filepath"]
            audio = destination / name
            audio.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.path / name, audio)
            if isinstance(row.content, dict):
                audio.with_suffix(".txt").write_text(row.content["text"] + "\n", encoding="utf-8")


def _audio_files(folder: Path) -> Iterator[Path]:
    # Hidden files include the "._clip.wav" that macOS leaves in archives.
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        path = Path(entry.path)
        if not entry.is_dir():
            if path.suffix.lower() in AUDIO_SUFFIXES:
                yield path
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link back up would never end
            yield from _audio_files(path)
