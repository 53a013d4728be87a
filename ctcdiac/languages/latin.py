"""Languages that add accents to the Latin alphabet."""

from ..orthography import latin_orthography

GRAVE, ACUTE, CIRCUMFLEX, TILDE, MACRON, BREVE, DIAERESIS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0308"
HOOK, CARON, HORN, DOT_BELOW, COMMA_BELOW, CEDILLA, LINE_BELOW = "\u0309\u030c\u031b\u0323\u0326\u0327\u0329"


def _toned(letters: str, tones: str) -> str:
    return " ".join(letter + tone for letter in letters for tone in ("", *tones))


CZECH = latin_orthography("Czech", "á č ď é ě í ň ó ř š ť ú ů ý ž")
FRENCH = latin_orthography("French", "à â ç é è ê ë î ï ô ù û ü ÿ æ œ")
GERMAN = latin_orthography("German", "ä ö ü ß")
POLISH = latin_orthography("Polish", "ą ć ę ł ń ó ś ź ż")
PORTUGUESE = latin_orthography("Portuguese", "á à â ã ç é ê í ó ô õ ú ü")
SPANISH = latin_orthography("Spanish", "á é í ñ ó ú ü")
ROMANIAN = latin_orthography("Romanian", "ă â î ș ț", variants={CEDILLA: COMMA_BELOW})
TURKISH = latin_orthography(
    "Turkish",
    "â ç ğ ı î ö ş ü û",
    variants={COMMA_BELOW: CEDILLA},
    capitals={"i": "İ"},
    token_aliases={"İ": "i", "I": "ı"},
)
VIETNAMESE = latin_orthography(
    "Vietnamese",
    _toned("aăâeêioôơuưy", GRAVE + ACUTE + HOOK + TILDE + DOT_BELOW) + " đ",
    partial=BREVE + CIRCUMFLEX + HORN,
    variants={"\N{LATIN CAPITAL LETTER ETH}": "Đ"},
)
YORUBA = latin_orthography(
    "Yoruba",
    _toned("aeẹioọumn", GRAVE + ACUTE + MACRON) + " ṣ",
    partial=DOT_BELOW,
    variants={LINE_BELOW: DOT_BELOW},
)
PINYIN = latin_orthography(
    "Pinyin", _toned("aeêiouümn", MACRON + ACUTE + CARON + GRAVE), partial=CIRCUMFLEX + DIAERESIS
)
