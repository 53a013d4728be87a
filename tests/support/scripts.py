"""Every orthography, and awkward texts in each."""

from unicodedata import normalize

from hypothesis import strategies as st

from ctcdiac import Orthography
from ctcdiac.languages import LANGUAGES

ORTHOGRAPHIES = {code: language.orthography for code, language in LANGUAGES.items()}
OWN = {
    "russian": Orthography("Russian", {"е": ("е", "ё", "е\u0301"), "и": ("и", "и\u0301"), "й": ("й",)}),
    "hindi": Orthography("Hindi", {"क": ("क", "का", "कि", "कु", "कां", "कं")}, partial="ा"),
}
EVERY = ORTHOGRAPHIES | OWN
AWKWARD = (
    " \n\t.1aIİıiđĐÐłßǖǘñйά😀\ufe0f\u200d\u200c\u200f\u034f\u0640\u0654\u0655\u0670\u0344\u0341\u0307\u0308"
    "\u212a\u212bﻻﷺﺏیکٱاى\u064b\ufb2a\ufb4b\ufb2c\u05bd\u0591\ud800"
)


def texts(orthography):
    forms = [form for forms in orthography.readings.values() for form in forms]
    pieces = st.one_of(
        st.sampled_from(sorted(orthography.readings)),
        st.sampled_from(forms),
        st.sampled_from(forms).map(lambda form: normalize("NFD", form.upper())),
        st.sampled_from([*sorted(orthography.marks), *orthography.variants]),
        st.sampled_from(AWKWARD),
        st.characters(),
    )
    return st.lists(pieces, max_size=12).map("".join)
