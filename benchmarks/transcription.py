"""Word and letter error rates of `transcribe` and of whisper-base, on bare words without punctuation.

python -m benchmarks.transcription MANIFEST
"""

import argparse
import unicodedata
from itertools import islice

import numpy as np
from rapidfuzz.distance import Levenshtein
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from benchmarks.speech import percent, row
from ctcdiac import AlignmentError, Diacritizer
from ctcdiac.manifest import read_manifest
from ctcdiac.metrics import Counts
from ctcdiac.orthography.arabic import ARABIC

RATE = 16_000
WHISPER = "openai/whisper-base"


def ours():
    diacritizer = Diacritizer()

    def transcribe(samples):
        try:
            return diacritizer.transcribe(samples, RATE).text
        except AlignmentError:
            return ""

    return transcribe


def whisper():
    processor = WhisperProcessor.from_pretrained(WHISPER)
    model = WhisperForConditionalGeneration.from_pretrained(WHISPER)

    def transcribe(samples):
        is_long = len(samples) > 30 * RATE
        whole = {"truncation": False, "padding": "longest"} if is_long else {}
        inputs = processor(samples, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True, **whole)
        tokens = model.generate(**inputs, language="ar", task="transcribe", num_beams=1, return_timestamps=is_long)
        return processor.decode(tokens[0], skip_special_tokens=True)

    return transcribe


def bare_words(text):
    text = ARABIC.strip(unicodedata.normalize("NFKC", text)).replace("\N{ARABIC TATWEEL}", "")
    return "".join(" " if unicodedata.category(c)[0] in "PS" else c for c in text).split()


def errors(references, hypotheses):
    distances = [Levenshtein.distance(*pair) for pair in zip(references, hypotheses, strict=True)]
    return Counts(np.array(distances), np.array([len(reference) for reference in references]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--every", type=int, default=1, help="2 takes every second clip")
    args = parser.parse_args()
    clips = list(islice(read_manifest(args.manifest), 0, None, args.every))
    references = [bare_words(clip.text) for clip in clips]
    print(f"{len(clips)} clips, {sum(map(len, references))} words. Percentages, with 95% intervals.\n")
    row("System", "Word errors", "Letter errors", "Clips with more errors than words", header=True)
    for name, load in {"`transcribe`": ours, WHISPER: whisper}.items():
        transcribe = load()
        hypotheses = [bare_words(transcribe(clip.samples(RATE))) for clip in clips]
        words = errors(references, hypotheses)
        letters = errors(*(["".join(text) for text in texts] for texts in (references, hypotheses)))
        row(name, percent(words), percent(letters), str((words.part > words.whole).sum()))


if __name__ == "__main__":
    main()
