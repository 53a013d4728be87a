"""A folder of audio files, each with its transcript in a `.txt` file of the same name."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from ..files import PARTIAL, read_text
from .base import AUDIO_SUFFIXES, Manifest, Row


class Folder(Manifest):
    """Rows come in order of name, subfolders included."""

    counts = "file"

    @property
    def folder(self) -> Path:
        return self.path

    def __iter__(self) -> Iterator[Row]:
        for number, audio in enumerate(_audio_files(self.path), 1):
            name = audio.relative_to(self.path).as_posix()
            if self.may_lack == "text" and not _transcript(audio).exists():
                yield Row(self, number, {"audio_filepath": name})
                continue
            try:
                text = read_text(_transcript(audio)).strip()
            except (OSError, InputError) as error:
                yield Row(self, number, name, f"cannot read the .txt file beside {name}: {error}")
            else:
                yield Row(self, number, {"audio_filepath": name, "text": text})

    def check_columns(self) -> None:
        if not any(isinstance(row.content, dict) for row in self):
            beside = " with a UTF-8 .txt file beside it; if the transcripts are in a manifest, pass that file"
            raise InputError(f"{self.path} has no audio file{'' if self.may_lack == 'text' else beside}")

    def write(self, destination: Path, rows: Iterable[Row]) -> None:
        destination.mkdir()
        for row in rows:
            name = row.content if isinstance(row.content, str) else row.content["audio_filepath"]
            audio, original = destination / name, _transcript(self.path / name)
            audio.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.path / name, audio)
            if isinstance(row.content, dict) and "text" in row.content:
                audio.with_name(original.name).write_text(row.content["text"] + "\n", encoding="utf-8")
            elif original.is_file():
                shutil.copyfile(original, audio.with_name(original.name))


def _transcript(audio: Path) -> Path:
    places = [audio.with_suffix(".txt"), audio.with_suffix(".TXT"), Path(f"{audio}.txt")]
    return next(filter(os.path.isfile, places), places[0])


def _audio_files(folder: Path) -> Iterator[Path]:
    # Hidden files include the "._clip.wav" that macOS leaves in archives.
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name.endswith(PARTIAL):
            continue
        path = Path(entry.path)
        if not entry.is_dir():
            if path.suffix.lower() in AUDIO_SUFFIXES:
                yield path
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link back up would never end
            yield from _audio_files(path)
