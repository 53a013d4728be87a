"""Pictures: attention before and after masking, errors against measures, and learning curves."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, require
from .attention import END, WordAttention
from .correlations import ERRORS, MEASURES, Setting, correlate, having, is_logographic

_TITLES = {
    "cer_pct": "CER (%)",
    "ceps": "CEPS",
    "graphemes": "Graphemes",
    "unigram_entropy_bits": "Unigram entropy (bits)",
    "logographicity_pct": "Logographicity (%)",
    "phonemes": "Phonemes",
}


def check_plot_path(path: Path) -> None:
    """Raise now, before any long work, if a picture could not go to `path` or would replace a file."""
    require("matplotlib", extra="complexity")
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or path.exists() or not path.parent.is_dir():
        raise InputError(f"{path}: a plot needs a new .png, .svg or .pdf file, in a folder that exists")


def plot_attention(word: WordAttention, path: str | os.PathLike) -> None:
    """One word's attention: whole, under the paper's mask, and with every row masked."""
    panels = {
        "Attention": word.attention,
        f"Masked as in the paper: S_w = {word.s_w():.2f}": word.masked(),
        f"Every row masked: S_w = {word.s_w(every_row=True):.2f}": word.masked(every_row=True),
    }
    (letters, letter_style), (phonemes, phoneme_style) = _legible([*word.word, END]), _legible(word.source)
    rows, columns = word.attention.shape
    figure = _figure(2 + 0.2 * columns, 0.8 + 3 * (0.4 + 0.2 * rows))
    for axes, (title, weights) in zip(figure.subplots(3, sharex=True), panels.items(), strict=True):
        axes.imshow(weights, vmin=0, vmax=word.attention.max(), cmap="Blues")
        axes.set_title(title)
        axes.set_yticks(range(rows), letters, **letter_style)
        axes.set_xticks(range(columns), phonemes, rotation=90, **phoneme_style)
    figure.savefig(path)


def plot_correlations(table: Sequence[Setting], path: str | os.PathLike) -> None:
    """A scatter plot for each error rate and measure that the table has."""
    errors, measures = ([name for name in names if having(table, name)] for names in (ERRORS, MEASURES))
    correlations = correlate(table)
    labels, style = _legible([f" {setting['language']} {setting['writing_system']}" for setting in table])
    table = [{**setting, "label": label} for setting, label in zip(table, labels, strict=True)]
    figure = _figure(4 * len(measures), 3.8 * len(errors))
    for error, row in zip(errors, figure.subplots(len(errors), len(measures), squeeze=False), strict=True):
        for measure, axes in zip(measures, row, strict=True):
            for setting in having(table, error, measure):
                point = setting[measure], setting[error]
                axes.plot(*point, "C1s" if is_logographic(setting) else "C0o")
                axes.annotate(setting["label"], point, fontsize=6, **style)
            own = (c for c in correlations if (c.error, c.measure) == (error, measure))
            axes.set_title("\n".join(f"{c.settings}: r = {c.r:.2f}, p = {c.p:.2g}" for c in own), fontsize=9)
            axes.set(xlabel=_TITLES[measure], ylabel=_TITLES[error])
            axes.margins(x=0.15)
    figure.savefig(path)


def plot_curves(curves: Mapping[str, Sequence[Mapping[str, float]]], path: str | os.PathLike) -> None:
    """Each setting's `cer_pct` by `epoch`."""
    figure = _figure(7, 4.5)
    axes = figure.subplots()
    names, style = _legible(list(curves))
    for name, curve in zip(names, curves.values(), strict=True):
        axes.plot([point["epoch"] for point in curve], [point["cer_pct"] for point in curve], ".-", label=name)
    for text in axes.legend().get_texts():
        text.update(style)
    axes.set(xlabel="Epoch", ylabel=_TITLES["cer_pct"], ylim=0)
    axes.locator_params("x", integer=True)
    figure.savefig(path)


def _figure(width: float, height: float) -> Any:
    return require("matplotlib.figure", extra="complexity").Figure((width, height), layout="constrained")


def _legible(texts: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """`texts`, and a style that shows them as typed. A character that no installed font has becomes its number."""
    fonts = require("matplotlib.font_manager", extra="complexity")
    families, missing = [], set(map(ord, "".join(texts)))
    default = fonts.ttfFontProperty(fonts.get_font(fonts.findfont("DejaVu Sans")))
    for font in (default, *fonts.fontManager.ttflist):
        if not missing:
            break
        if "Last Resort" not in font.name and (found := missing & fonts.get_font(font.fname).get_charmap().keys()):
            families.append(font.name)
            missing -= found
    numbers = {point: f"U+{point:04X}" for point in missing}
    style = {"parse_math": False, "fontfamily": list(dict.fromkeys([default.name, *families]))}
    return [text.translate(numbers) for text in texts], style
