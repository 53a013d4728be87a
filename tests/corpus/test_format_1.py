"""The first release wrote the files in format_1/. They must never be edited to make these tests pass.

In each job the second row failed, and the fourth was cut off. The corrections were saved from its review page.
"""

import shutil
from pathlib import Path

import pytest
from fake_corpus import SENTENCES, ctcdiac, make_corpus

from ctcdiac.manifest import read_manifest


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    make_corpus(tmp_path)
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "text_column"), [("corpus.jsonl", None), ("guessed.csv", "column_3")])
def test_a_half_finished_job_resumes_and_exports_with_its_corrections(name, text_column):
    out = Path(name).with_suffix(".out.jsonl")
    before = out.read_bytes().splitlines()
    assert ctcdiac("batch", name, "-o", out) == 0
    assert out.read_bytes().splitlines()[:3:2] == before[:3:2]
    assert ctcdiac("export", out, "-o", f"new-{name}", "--corrections", out.with_suffix(".corrections.jsonl")) == 0
    texts = [row.text for row in read_manifest(f"new-{name}", text_column=text_column)]
    assert texts == [*SENTENCES[:2], "كُتُبٌ لَكَ", SENTENCES[3]]
    assert ctcdiac("review", out) == 0


def test_a_job_keeps_a_name_that_a_new_one_could_not_have():
    for suffix in ("", ".job"):
        Path(f"corpus.out.jsonl{suffix}").rename(f"marked.txt{suffix}")
    assert ctcdiac("batch", "corpus.jsonl", "-o", "marked.txt") == 0
