"""Restore the marks of one recording's transcript."""

import argparse
import json
import os
import sys
from contextlib import suppress

from ..errors import InputError
from ._options import add_model_options, model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", help="an audio file")
    parser.add_argument("text", help="its transcript")
    parser.add_argument("-f", "--text-file", action="store_true", help="text names a UTF-8 file; - is standard input")
    parser.add_argument("--json", action="store_true", help="print words and letters with times and confidences")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    text = _read(args.text) if args.text_file else args.text
    if not args.text_file and (text.endswith(".txt") or ("." in text and os.path.isfile(text))):
        remedy = f"to read the transcript from it, pass --text-file {text}"
        raise InputError(
            f"{text} looks like a file: {remedy if os.path.exists(args.audio) else 'the audio comes first'}"
        )

    from ..diacritizer import Diacritizer

    result = Diacritizer(**model_options(args))(args.audio, text)
    print(json.dumps(result.to_dict(), ensure_ascii=False) if args.json else result.text)


def _read(name: str) -> str:
    """The file's text, less the line break that `print` puts back."""
    from_stdin = name == "-"
    source = sys.stdin.fileno() if from_stdin else name
    with suppress(UnicodeDecodeError), open(source, encoding="utf-8-sig", closefd=not from_stdin) as file:
        if "\0" not in (text := file.read()):
            return text.removesuffix("\n")
    raise InputError(f"{'standard input' if from_stdin else name} is not UTF-8 text: save it as UTF-8")
