"""What `review` writes, and the plot. test_page.py tries the page in a browser."""

import json
import re

import pytest
from fake_corpus import BARE, SENTENCES, LevelModel, ctcdiac, load_rows, make_corpus, save_rows, speak

from ctcdiac.corpus import plot_path, review_job
from ctcdiac.diacritizer import Diacritizer


@pytest.fixture
def job(tmp_path):
    ctcdiac("batch", make_corpus(tmp_path), "-o", tmp_path / "out.jsonl")
    return tmp_path / "out.jsonl"


def page_data(job, **options):
    return json.loads(re.search(r'id="data">(.*?)</script>', review_job(job, **options).read_text("utf-8"))[1])


def test_review_replaces_only_its_own_page(job, capsys):
    before = job.read_bytes()
    assert [ctcdiac("review", job), ctcdiac("review", job), ctcdiac("review", job, "-o", job)] == [0, 0, 1]
    assert job.read_bytes() == before
    assert ctcdiac("review", job, "-o", job.with_suffix(".pdf")) == 1
    assert ctcdiac("review", job, "--reference-column", "gold") == 1
    assert "no column 'gold'" in capsys.readouterr().err


def test_a_page_has_no_more_sound_than_a_browser_can_hold(job):
    rows = [row | {"seconds": 2.5 * 3600} for row in load_rows(job)]
    assert len(page_data(save_rows(job, rows))["clips"]) == 2
    assert len(page_data(save_rows(job, [rows[0] | {"seconds": 7 * 3600}]))["clips"]) == 1


def test_a_filtered_copy_takes_a_language_and_names_no_row(job):
    word = {"text": "žena", "start": 0, "end": 0.5, "confidence": 1, "heard": True, "letters": []}
    copy = save_rows(job.with_name("few.jsonl"), [load_rows(job)[2] | {"pred_text": "žena", "words": [word]}])
    data = page_data(copy, language="cs")
    assert data["forms"]["z"] == {"z": "no mark", "ž": "caron"}
    assert data["clips"][0]["correction"]["job_row"] is None and not data["job"]["isWhole"]


def test_the_plotted_path_runs_through_the_posteriors():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    model = LevelModel()
    log_probs = model(speak(SENTENCES[0]))
    result = Diacritizer(model, prior=False).decode(log_probs, BARE[0])
    ax = plot_path(result, log_probs, model.vocabulary, ax=figure.subplots())
    assert "".join(label.get_text() for label in ax.get_yticklabels()) == SENTENCES[0].replace(" ", "")
    for row, box in zip(ax.images[0].get_array(), ax.patches, strict=True):
        assert row[round(box.get_x() / 0.02)] > 0.99 and row[0] < 0.01


def test_the_page_does_not_say_where_the_files_are(tmp_path):
    folder, out = tmp_path / "secret place", tmp_path / "out.jsonl"
    rows = [row | {"audio_filepath": str(folder / row["audio_filepath"])} for row in load_rows(make_corpus(folder))]
    (folder / "wavs/0.wav").unlink()
    ctcdiac("batch", save_rows(folder / "m.jsonl", rows), "-o", out)
    (folder / "wavs/1.wav").unlink()
    page = review_job(out).read_text("utf-8")
    assert "secret" not in page and tmp_path.name not in page
    assert all(f"cannot read {n}.wav: No such file" in page for n in (0, 1))
