"""An evaluation's report, as a table for the terminal."""

import unicodedata
from typing import Any

from ..evaluation import ERROR_RATES, SHARES

_VARIANT_NAMES = {
    "all": "all letters",
    "no_case_ending": "no case ending",
    "marked": "marked letters",
    "marked_no_case_ending": "marked, no case ending",
}


def format_report(report: dict[str, Any]) -> str:
    lines = ["{lines:,} lines, {words:,} words, {letters:,} letters. Percentages, with 95% intervals.".format(**report)]

    def table(figures: dict[str, Any], width: int) -> list[str]:
        rows = [["", *map(str.upper, ERROR_RATES)]]
        rows += [[name, *(_cell(figures[rate][key]) for rate in ERROR_RATES)] for key, name in _VARIANT_NAMES.items()]
        return [f"  {name:24}{''.join(cell.ljust(width) for cell in cells)}".rstrip() for name, *cells in rows]

    for system in report["systems"]:
        lines += ["", system["name"], *table(system, 26)]
        lines += [f"  {share:24}{_cell(system[share])}" for share in SHARES]
        if system["failed"]:
            lines.append(f"  {'failed rows':24}{system['failed']:,}, scored as unmarked")
        if system["confusions"]:
            lines.append("  commonest confusions (reference -> hypothesis)")
        lines += [
            f"  {each['count']:>9,}  {_class_name(each['reference'])} -> {_class_name(each['hypothesis'])}"
            for each in system["confusions"]
        ]
    if "difference" in report:
        lines += ["", "The second minus the first, and p from a paired permutation test"]
        lines += table(report["difference"], 35)
    return "\n".join(lines)


def _cell(figure: dict[str, Any]) -> str:
    text = f"{100 * figure['value']:.2f}"
    if figure["interval"]:
        text += " [{:.2f}, {:.2f}]".format(*(100 * end for end in figure["interval"]))
    return f"{text} p={figure['p']:.4f}" if "p" in figure else text


def _class_name(name: str) -> str:
    """Marks by their names, since terminals draw them badly."""
    if not name.startswith("\N{DOTTED CIRCLE}"):
        return name
    names = (unicodedata.name(mark).lower().split(" ", 1)[-1].removeprefix("point ") for mark in name[1:])
    return "+".join(names)
