"""Measure how hard a writing system is for a CTC model, and which spelling to train on."""

import argparse
import logging
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ._options import add_text_column_option
from ._texts import is_manifest, read_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(function: Any) -> argparse.ArgumentParser:
        subparser = actions.add_parser(function.__name__, help=function.__doc__, description=function.__doc__)
        subparser.set_defaults(action=function)
        return subparser

    spellings = "kana, romaji, jamo, zhuyin or pinyin"
    sub = action(measure)
    _add_text(sub)
    sub.add_argument("--spelling", default="written", help=f"count the tokens of mark, class, fused, {spellings}")
    sub.add_argument("--language", default="ar", help="whose marks, for mark, class and fused (default: %(default)s)")

    sub = action(respell)
    _add_text(sub)
    sub.add_argument("spelling", help=spellings)

    sub = action(phonemes)
    sub.add_argument("phoible", type=Path, help="PHOIBLE's phoible.csv, or a table of inventory sizes")
    sub.add_argument("codes", nargs="+", metavar="CODE", help="an ISO 639-3 code or a Glottocode")

    sub = action(logographicity)
    _add_text(sub)
    sub.add_argument("--language", required=True, help="ja, zh, th, or a language that espeak-ng speaks")
    sub.add_argument("--samples", type=int, default=10_000, help="words to draw (default: %(default)s)")
    sub.add_argument("--epochs", type=int, default=10, help="(default: %(default)s)")
    sub.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")
    sub.add_argument("--plot", type=Path, help="a new .png, .svg or .pdf file for a typical word's attention")

    sub = action(errors)
    _add_text(sub, "a manifest with text, pred_text and duration")

    sub = action(correlate)
    sub.add_argument("table", type=Path, help="a table like the one that a study writes")
    sub.add_argument("--plot", type=Path, help="a new .png, .svg or .pdf file for the scatter plots")

    sub = action(study)
    sub.add_argument("plan", type=Path, help="a table with the columns language, spelling, train and test")
    sub.add_argument("-o", "--output", type=Path, required=True, help="a new folder, or one to go on in")
    sub.add_argument("--seconds", type=float, default=10_000, help="of speech to train on (default: %(default)s)")
    sub.add_argument("--epochs", type=float, default=20, help="(default: %(default)s)")
    sub.add_argument("--phoible", type=Path, help="a PHOIBLE table, for rows that have an iso639_3")
    sub.add_argument("--logographicity", action="store_true", help="measure it too, for each written spelling")
    sub.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")
    sub.add_argument("--device", help="cpu, cuda, ... (default: a GPU if there is one)")


def run(args: argparse.Namespace) -> None:
    if getattr(args, "plot", None):
        from ..complexity.plots import check_destination

        check_destination(args.plot)
    args.action(args)


def measure(args: argparse.Namespace) -> None:
    """Count a text's graphemes and their entropy, in lower case and without punctuation."""
    from ..complexity import entropy, graphemes
    from ..complexity.spellings import check_script, speller

    spell, texts = speller(args.spelling, args.language), _texts(args)
    check_script(texts, args.spelling, args.language)
    lines = [spell(text) for text in texts]
    _print_table([{"graphemes": graphemes(lines), "unigram_entropy_bits": entropy(lines)}])


def respell(args: argparse.Namespace) -> None:
    """Print a text in another spelling, in lower case and without punctuation."""
    from ..complexity import spellings

    texts = _texts(args)
    lines = [spellings.respell(spellings.clean(text), args.spelling) for text in texts]
    spellings.check_script(texts, args.spelling)
    print(*lines, sep="\n")


def phonemes(args: argparse.Namespace) -> None:
    """Look up the mean size of a language's phoneme inventories."""
    from ..complexity.tables import phoneme_inventories

    sizes = phoneme_inventories(args.phoible, args.codes)
    _print_table([{"code": code, "phonemes": size} for code, size in zip(args.codes, sizes, strict=True)])


def logographicity(args: argparse.Namespace) -> None:
    """Train a model to spell words from their sound, and see how far beyond the word it looks."""
    from .. import complexity
    from ..complexity.plots import plot_attention

    options = {"samples": args.samples, "epochs": args.epochs, "seed": args.seed}
    result = complexity.logographicity(_texts(args), args.language, **options)
    figures = {
        "s_token_pct": result.s_token(),
        "floor_pct": result.floor,
        "s_token_every_row_pct": result.s_token(every_row=True),
        "accuracy_pct": result.accuracy,
    }
    _print_table([{"words": len(result.words)} | {name: 100 * value for name, value in figures.items()}])
    if args.plot:
        plot_attention(result.typical, args.plot)


def errors(args: argparse.Namespace) -> None:
    """Score a recogniser's output by CER and CEPS, in lower case and without punctuation."""
    from ..complexity import ceps, cer, clean
    from ..complexity.tables import read_recognised

    references, hypotheses, seconds = [], [], 0.0
    for reference, written, duration in read_recognised(args.text, args.text_column):
        references.append(clean(reference))
        hypotheses.append(clean(written))
        seconds += duration
    rate = cer(references, hypotheses)
    per_second = ceps(rate, seconds=seconds, characters=sum(map(len, references)))
    _print_table([{"cer_pct": 100 * rate, "ceps": per_second}])


def correlate(args: argparse.Namespace) -> None:
    """Correlate a table's error rates with its measures."""
    from ..complexity import read_table
    from ..complexity.plots import plot_correlations

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as problems:
        table = read_table(args.table)
    for problem in problems:
        print(problem.message, file=sys.stderr)
    _print_correlations(table)
    if args.plot:
        plot_correlations(table, args.plot)


def study(args: argparse.Namespace) -> None:
    """Train the same model on each corpus and spelling; write a table, curves, correlations and plots."""
    from ..complexity.study import run_study

    logging.basicConfig(format="%(message)s")
    logging.getLogger("ctcdiac").setLevel(logging.INFO)
    options = {name: getattr(args, name) for name in ("seconds", "epochs", "phoible", "seed", "device")}
    table = run_study(args.plan, args.output, with_logographicity=args.logographicity, **options)
    _print_table(table)
    print()
    _print_correlations(table)


def _add_text(
    parser: argparse.ArgumentParser, kind: str = "a file with a sentence on each line, or a manifest"
) -> None:
    parser.add_argument("text", type=Path, help=kind)
    add_text_column_option(parser)


def _texts(args: argparse.Namespace) -> list[str]:
    from ..manifest import open_manifest

    path = args.text
    texts = (
        [row.text for row in open_manifest(path, text_column=args.text_column)]
        if is_manifest(path)
        else read_lines(path)
    )
    if not any(character.isalpha() for text in texts for character in text):
        raise InputError(f"{path} has no letters")
    return texts


def _print_correlations(table: Sequence[Mapping[str, Any]]) -> None:
    from .. import complexity

    rows = [found._asdict() | {"p": f"{found.p:.2g}"} for found in complexity.correlate(table)]
    if rows:
        _print_table(rows)
    else:
        print("No correlations: they need three settings that differ.")


def _print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    def cell(value: Any) -> str:
        return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    lines = [names, *([cell(row[name]) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
