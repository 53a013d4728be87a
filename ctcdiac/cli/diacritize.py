"""Restore the marks of one recording's transcript."""

import argparse
import json
import os

from ..errors import InputError
from ..files import read_text
from ._options import add_model_options, model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", help="an audio file")
    parser.add_argument("text", help="its transcript")
    parser.add_argument("-f", "--text-file", action="store_true", help="text names a UTF-8 file; - is standard input")
    parser.add_argument("--json", action="store_true", help="print words and letters with times and confidences")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    text = read_text(args.text).removesuffix("\n") if args.text_file else args.text
    if not args.text_file and (text.endswith(".txt") or ("." in text and os.path.isfile(text))):
        remedy = f"to read the transcript from it, pass --text-file {text}"
        raise InputError(
            f"{text} looks like a file: {remedy if os.path.exists(args.audio) else 'the audio comes first'}"
        )

    from ..diacritizer import Diacritizer

    result = Diacritizer(**model_options(args))(args.audio, text)
    print(json.dumps(result.to_dict(), ensure_ascii=False) if args.json else result.text)
