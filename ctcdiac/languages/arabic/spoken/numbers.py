"""The ways to say a number, a date or a time. Their marks are left to the audio and the prior.

Each function gives a row of parts, and each part its texts with their costs.
"""

import re
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

Texts = dict[str, float]

LARGEST = 10**12 - 1
_LONGEST = 20  # characters
_UNUSUAL, _RARE, _DISAGREEING, _FEMININE_COST = 2.0, 6.0, 4.0, 3.0  # nats

# Where a place has several words, they differ in case or gender.
_MASCULINE = "صفر واحد اثنين,اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة عشرة"
_FEMININE = "صفر واحدة,إحدى اثنتين,اثنتان ثلاث أربع خمس ست سبع ثماني,ثمان تسع عشر"
_MASCULINE_TEENS, _FEMININE_TEENS = {1: ["أحد"], 2: ["اثني", "اثنا"]}, {1: ["إحدى"], 2: ["اثنتي", "اثنتا"]}
_TENS = "- - عشر ثلاث أربع خمس ست سبع ثمان تسع"
_HUNDREDS = "- مئة مئتين,مئتان ثلاثمئة أربعمئة خمسمئة ستمئة سبعمئة ثمانمئة تسعمئة"
_SCALES = [(10**9, "مليار", "مليارات"), (10**6, "مليون", "ملايين"), (1000, "ألف", "آلاف")]
_ORDINALS = "- حادي ثاني ثالث رابع خامس سادس سابع ثامن تاسع عاشر"
_FEMININE_UNIT = re.compile(r"(ثلاث|أربع|خمس|ست|سبع|ثماني?|تسع|^عشر)\b")
_FRACTIONS = {(1, 2): "نصف", (1, 3): "ثلث", (1, 4): "ربع", (1, 5): "خمس", (3, 4): "ثلاثة أرباع"}
_JOINING = {"-": "إلى", "/": "على", ".": "نقطة"}
_MINUTES = {15: "ربع", 20: "ثلث", 30: "نصف"}
_MONTHS = """- يناير,كانون_الثاني,محرم فبراير,شباط,صفر مارس,آذار,ربيع_الأول أبريل,نيسان,ربيع_الآخر,ربيع_الثاني
    مايو,أيار,جمادى_الأولى يونيو,حزيران,جمادى_الآخرة يوليو,تموز,رجب أغسطس,آب,شعبان سبتمبر,أيلول,رمضان
    أكتوبر,تشرين_الأول,شوال نوفمبر,تشرين_الثاني,ذي_القعدة ديسمبر,كانون_الأول,ذي_الحجة"""


class Context(NamedTuple):
    """What the words around a word say of it."""

    follows_number: bool = False
    noun: str = ""  # the gender of what the word before names, if the number may describe that
    counts_feminine: bool = False  # the word after looks feminine
    groups: int = 0  # how many words of three digits follow, as in 1 000 000


def number(digits: str, is_definite: bool, context: Context) -> list[Texts]:
    """A whole number, a decimal, a fraction, a date or a time, in ASCII digits. One that is too long has no parts."""
    if len(digits) > _LONGEST:
        return []
    if digits[0] == "-":
        first, *rest = number(digits[1:], False, context)
        return [
            {f"{sign} {text}".strip(): cost for sign in ("سالب", "ناقص", "") for text, cost in first.items()},
            *rest,
        ]
    if re.fullmatch(r"[1-9]\d{0,2}((,\d{3})+|(\.\d{3}){2,})(\.\d+)?", digits):
        digits = digits.replace("," if "," in digits else ".", "")
    fields = re.split(r"\D", digits)
    signs, values = re.sub(r"\d", "", digits), [int(field) for field in fields]
    if not signs:
        return _whole(digits, is_definite, context)
    if signs in (".", ",") and values[0] <= LARGEST and len(fields[1]) < 7:
        return [*_cardinal(values[0]), _decimals(fields[1])]
    if signs == ":" and values[0] <= 24 and values[1] < 60 and len(fields[1]) == 2:
        return [_time(*values)]
    if signs in ("//", "--", "..") and (date := _date(*(reversed(values) if values[0] > 31 else values))):
        return date
    if signs == "/" and (fraction := _FRACTIONS.get((values[0], values[1]))):
        return [{fraction: 0.0} | _row(_below_100(values[0]), ["على", "من", ""], _below_100(values[1]), cost=_UNUSUAL)]
    parts = _whole(fields[0], is_definite, context._replace(groups=0))
    for sign, field in zip(signs, fields[1:], strict=True):  # a range, a score or a version
        first, *rest = _whole(field, False, context._replace(noun="", groups=0))
        joined = {f"{_JOINING.get(sign, '')} {text}".strip(): cost for text, cost in first.items()}
        parts += [joined | first, *rest]
    return parts


def _whole(digits: str, is_definite: bool, context: Context) -> list[Texts]:
    value, one_by_one = int(digits), [_words(_MASCULINE, int(digit)) for digit in digits]
    if len(digits) <= 3 and (context.groups or (context.follows_number and len(digits) == 3)):
        return [_group(value, context)] if value else []
    if value > LARGEST or (digits[0] == "0" and len(digits) > 2):
        return [_row(words) for words in one_by_one]
    parts, ordinals, noun = _cardinal(value), _ordinals(value), context.noun
    for text in parts[-1] if not context.counts_feminine else ():  # a dropped ending makes the genders sound alike
        parts[-1][text] += _FEMININE_COST * bool(_FEMININE_UNIT.search(text))
    for text in _words(_MASCULINE, value) if value in (1, 2) and noun == "feminine" else ():
        parts[0][text] += _DISAGREEING
    rival = {"masculine": "feminine", "feminine": "masculine"}.get(noun)
    definite = {_definite(text): _DISAGREEING * (_gender(text) == rival) for text in ordinals}
    counted = {_definite(text): cost for text, cost in parts[0].items()}
    if is_definite:
        return [counted | definite, *parts[1:]]
    if len(parts) == 1:
        # The article is hard to hear, and an ordinal seldom lacks it. With an alef, one numbers a list.
        bare = _row([*ordinals, ordinals[0] + "ا"], cost=_RARE) if 0 < value <= 10 else {}
        spelled = [" ".join(words[0] for words in one_by_one)] * (len(digits) > 2 or digits[0] == "0")
        others = _dearer(counted, _UNUSUAL) if value < 100 else {}
        parts[0] = bare | _row(spelled, cost=_UNUSUAL) | others | _dearer(definite, _UNUSUAL * (not noun)) | parts[0]
    return parts


def _gender(ordinal: str) -> str:
    """A round ten has none."""
    first = ordinal.split()[0]
    return "" if first.endswith(("ين", "ون")) else "feminine" if first.endswith(("ة", "ى")) else "masculine"


def _dearer(texts: Texts, cost: float) -> Texts:
    return {text: own + cost for text, own in texts.items()}


def _group(value: int, context: Context) -> Texts:
    """Digits that may be a number by themselves, or a part of one that is written with spaces."""
    texts = [" ".join(each) for each in product(*_cardinal(value * 1000**context.groups))]
    return _cardinal(value)[0] | _row("و" * context.follows_number + text for text in texts)


def _cardinal(value: int) -> list[Texts]:
    """A number of up to four digits is one part, which may also be said from its units up."""
    terms: list[list[str]] = []
    for size, singular, plural in _SCALES:
        hundreds, count = divmod(value // size % 1000, 100)
        is_last = not value % size  # and so may be joined to its noun
        if count in (1, 2) and not hundreds:
            ends = [""] if count == 1 else ["ين", "ان", *(["ي", "ا"] if is_last else [])]
            terms.append([singular + end for end in ends])
        elif count:
            nouns = [plural] if 3 <= count <= 10 else [singular, singular + "ا"]
            terms += [_hundreds(hundreds, False)] * bool(hundreds) + [[*_row(_below_100(count), nouns)]]
        elif hundreds:
            terms.append([*_row(_hundreds(hundreds, True), [singular])])
    hundreds, count = divmod(value % 1000, 100)
    terms += [_hundreds(hundreds, not count)] * bool(hundreds) + [_below_100(count)] * bool(count or not value)
    if value >= 10_000:
        return [_row("و" * bool(at) + text for text in texts) for at, texts in enumerate(terms)]
    upwards = {" و".join(reversed(each)): _UNUSUAL for each in product(*terms)}
    return [upwards | {" و".join(each): 0.0 for each in product(*terms)}]


def _hundreds(count: int, is_last: bool) -> list[str]:
    return _words(_HUNDREDS, count) + ["مئتي", "مئتا"] * (count == 2 and is_last)


def _below_100(value: int) -> list[str]:
    tens, units = divmod(value, 10)
    if value <= 10:
        return [*dict.fromkeys(_words(_MASCULINE, value) + _words(_FEMININE, value))]
    if tens == 1:
        masculine = _row(_MASCULINE_TEENS.get(units) or _words(_MASCULINE, units), ["عشر"])
        return [*masculine, *_row(_FEMININE_TEENS.get(units) or _words(_FEMININE, units), ["عشرة"])]
    return _with_tens(_below_100(units) + ["أحد"] * (units == 1) if units else [], tens)


def _ordinals(value: int) -> list[str]:
    """Without the article."""
    tens, units = divmod(value, 10)
    if not 0 < value < 100:
        return []
    masculine = _words(_ORDINALS, value if value == 10 else units)[0]
    if value <= 10:
        return ["أول", "أولى"] if value == 1 else [masculine, masculine + "ة"]
    if tens == 1:
        return [masculine + " عشر", masculine + "ة عشرة", masculine + "ة عشر"]
    return _with_tens([masculine, masculine + "ة"] if units else [], tens)


def _with_tens(units: list[str], tens: int) -> list[str]:
    words = [_words(_TENS, tens)[0] + ending for ending in ("ين", "ون")]
    return [f"{first} و{word}" for first, word in product(units, words)] or words


def _decimals(digits: str) -> Texts:
    zeros = "صفر " * (len(digits) - len(digits.lstrip("0"))) if int(digits) else ""
    counted = [*_cardinal(int(digits))[0]][::-1][:8] if int(digits) < 10_000 else []
    said = [*(zeros + text for text in counted), " ".join(_words(_MASCULINE, int(digit))[0] for digit in digits)]
    texts = _row(["فاصل", "نقطة"], said, cost=1.0) | _row(["فاصلة"], said)
    if whole := {1: "عشرة", 2: "مئة", 3: "ألف"}.get(len(digits)):
        shares = [f"من {whole}", f"من ال{whole}", f"بال{whole}"]
        texts |= _row(["و" + text for text in counted], shares, cost=_UNUSUAL)
    if share := {"5": "نصف", "25": "ربع"}.get(digits.rstrip("0")):
        texts |= _row(["و" + share, "وال" + share], cost=1.0)
    return texts


def _time(hour: int, minutes: int) -> Texts:
    def hours(hour: int) -> list[str]:
        on_clock = (hour - 1) % 12 + 1
        ordinal = "الواحدة" if on_clock == 1 else _definite(_ordinals(on_clock)[1])
        return [*dict.fromkeys([ordinal, _below_100(on_clock)[0], _below_100(hour)[0]])]

    def named(minutes: int) -> list[str]:
        return [article + _MINUTES[minutes] for article in ("ال", "")] if minutes in _MINUTES else []

    if not minutes:
        return _row(hours(hour), ["", "تماما"])
    counted = _below_100(minutes)
    past = [*named(minutes), *_row(counted, ["", "دقائق" if 3 <= minutes <= 10 else "دقيقة"])]
    past += {1: ["دقيقة"], 2: ["دقيقتين", "دقيقتان"]}.get(minutes, [])
    texts = _row(hours(hour), counted, cost=_UNUSUAL) | _row(hours(hour), ["و" + text for text in past])
    if (left := 60 - minutes) in (5, 10, 15, 20):
        before = [*named(left), _MINUTES[left] + "ا"] if left > 10 else [*_row(_below_100(left), ["", "دقائق"])]
        texts |= _row(hours(hour + 1), ["إلا"], before)
    return texts


def _date(day: int, month: int, year: int) -> list[Texts]:
    if month > 12:
        day, month = month, day
    if not (0 < day <= 31 and 0 < month <= 12 and year < 10_000):
        return []
    names = [name.replace("_", " ") for name in _words(_MONTHS, month)] + _below_100(month)[:1]
    days = _row([*map(_definite, _ordinals(day)), *_below_100(day)])
    return [days, _row(["من", "", "من شهر"], names, ["", "عام", "سنة"]), *_cardinal(year)]


def _definite(text: str) -> str:
    return "ال" + re.sub(" و", " وال", text)


def _row(*places: Iterable[str], cost: float = 0.0) -> Texts:
    """Every way to take one text from each place."""
    return {" ".join(filter(None, words)): cost for words in product(*places)}


def _words(table: str, index: int) -> list[str]:
    return table.split()[index].split(",")
