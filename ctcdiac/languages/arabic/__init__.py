"""Arabic's models, endings and training aids. Its letters and its spelling are in `orthography`."""

from pathlib import Path

from ...orthography.arabic import ARABIC, FOREIGN_LETTERS
from ..language import Language, Lazy

MODELS = Path(__file__).parents[2] / "models" / "ar"

read_prior = Lazy(f"{__name__}.prior", "TextPrior")

LANGUAGE = Language(
    ARABIC,
    "ar",
    mms_adapter="ara",
    model=MODELS / "acoustic",
    prior=Lazy(f"{__name__}.prior", "built_in"),
    rules=Lazy(f"{__name__}.rules", "Rules"),
    standardize=Lazy("ctcdiac.orthography.conventions", "standardize"),
    spoken_forms=Lazy(f"{__name__}.spoken.ways", "spoken_forms"),
    spelling_weights=Lazy(f"{__name__}.words", "spelling_weights"),
    respell=Lazy(f"{__name__}.spoken.spellings", "seat_hamzas"),
    prefixes=tuple(
        (conjunction + preposition, hidden, shown)
        for preposition, hidden, shown in [*((own, "", "") for own in ("", *"بكل")), ("لل", "ال", ""), ("ل", "ال", "ل")]
        for conjunction in ("", "و", "ف")
    ),
    word_count=Lazy(f"{__name__}.spoken.counts", "word_count"),
    own_letters="".join(FOREIGN_LETTERS),
    label_weights=Lazy(f"{__name__}.labels", "label_weights"),
    synthetic_speech=Lazy(f"{__name__}.synthetic", "synthetic_speech"),
)
