import io
import shutil

import numpy as np
import pytest
from fake_corpus import (
    BARE,
    SENTENCES,
    LevelModel,
    ctcdiac,
    load_rows,
    make_corpus,
    save_audio,
    save_rows,
    speak,
)
from PIL import Image

from ctcdiac.corpus import plot_path, review_job, show
from ctcdiac.diacritizer import Diacritizer

MARKUP = "</script><img src=x onerror=alert(1)> /* script */ 😀"
FILE_NAME = "<img src=x onerror=alert(1)>"
CHARACTER_OVER = """(mark) => {
  const { right, y, height } = mark.getBoundingClientRect();
  const caret = document.caretRangeFromPoint(right - 1, y + height / 2);
  return caret.startContainer.data[caret.startOffset];
}"""
RECORD_SOUND = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, from, length) {
  const first = this.buffer.getChannelData(0).findIndex((sample) => Math.abs(sample) > 0.1);
  window.played = { from, length, onset: first / this.buffer.sampleRate };
  start.call(this, when, from, length);
};
"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(browser):
    errors = []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("dialog", lambda dialog: dialog.accept())
        tab.add_init_script(RECORD_SOUND)
        yield tab
    assert not errors


@pytest.fixture
def job(tmp_path):
    """The second row is doubtful, the third has a wrong reference, and the last fails."""
    rows = load_rows(make_corpus(tmp_path))
    save_audio(tmp_path / "wavs/1.wav", speak(SENTENCES[1], doubt=0.48))
    save_audio(tmp_path / "wavs/2.wav", speak(SENTENCES[2], doubt=0.44))
    rows[2]["text"] = "كَتِب لَكَ"
    rows[3]["audio_filepath"] = FILE_NAME
    ctcdiac("batch", save_rows(tmp_path / "corpus.jsonl", rows), "-o", tmp_path / "out.jsonl", "--strip")
    return tmp_path / "out.jsonl"


def open_review(tab, job, *options):
    assert ctcdiac("review", job, *options) == 0
    tab.goto(job.with_suffix(".html").as_uri())


def highlighted(tab, selector):
    """The character that is drawn over each highlight."""
    tab.wait_for_selector(selector)
    return "".join(tab.locator(selector).evaluate_all(f"(marks) => marks.map({CHARACTER_OVER})"))


@pytest.mark.slow
def test_the_least_confident_come_first_with_their_doubts(tab, job):
    open_review(tab, job, "--limit", 2)
    assert tab.locator(".text").all_text_contents() == SENTENCES[1:3]
    assert highlighted(tab, "article:first-child mark") == "ذهبمعك"
    assert highlighted(tab, "mark.differs") == "ك"
    tab.set_viewport_size({"width": 500, "height": 700})
    tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert highlighted(tab, "mark.differs") == "ك"
    assert tab.locator(".reference:visible").count() == 1
    # One text node to a word is what keeps its letters joined.
    assert set(tab.locator(".word").evaluate_all("(words) => words.map((word) => word.childNodes.length)")) == {1}
    first, second = (tab.locator(".word").nth(index).bounding_box()["x"] for index in (0, 1))
    assert first > second > tab.viewport_size["width"] / 2


@pytest.mark.slow
def test_a_doubt_inside_a_ligature_shows_and_changes_no_ink(tab, job):
    def ink(confidence):
        letters = [{"text": "لْ", "confidence": 1}, {"text": "إِ", "confidence": confidence}]
        word = {"text": "الْإِنْسَانُ", "start": 0, "end": 1, "confidence": 1, "heard": True, "letters": letters}
        open_review(tab, save_rows(job, [load_rows(job)[0] | {"pred_text": word["text"], "words": [word]}]))
        return np.asarray(Image.open(io.BytesIO(tab.locator(".word").screenshot())).convert("RGB"), int)

    plain, doubted = ink(1), ink(0)
    assert (doubted == (0xFF, 0xB4, 0xA8)).all(axis=2).sum() > 100
    assert (doubted[..., 0][plain[..., 0] < 60] < 140).all()


@pytest.mark.slow
def test_a_click_plays_the_word(tab, job):
    open_review(tab, job)
    tab.locator(".word").nth(1).click()
    played, word = tab.wait_for_function("() => window.played").json_value(), load_rows(job)[1]["words"][1]
    assert played["from"] == pytest.approx(word["start"] - 0.08)
    assert played["from"] + played["length"] == pytest.approx(word["end"] + 0.08)
    assert played["onset"] == pytest.approx(0.1, abs=0.01)  # so encoding did not delay the sound


@pytest.mark.slow
def test_corrections_survive_a_reload_and_reach_the_export(tab, job, tmp_path):
    open_review(tab, job)
    tab.get_by_role("button", name="Correct", exact=True).first.click()
    tab.locator("textarea").first.fill(MARKUP)
    tab.reload()
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save 1 correction").click()
    fixes = tmp_path / "downloads" / download.value.suggested_filename
    download.value.save_as(fixes)
    assert load_rows(fixes)[0]["job_row"] == 2
    assert ctcdiac("export", job, "-o", tmp_path / "final.jsonl", "--corrections", fixes) == 0
    assert [row["text"] for row in load_rows(tmp_path / "final.jsonl")] == [
        SENTENCES[0],
        MARKUP,
        SENTENCES[2],
        BARE[3],
    ]


@pytest.mark.slow
def test_a_failed_row_with_a_nan_leaves_the_page_working(tab, job):
    rows = load_rows(job)
    rows[3]["audio_filepath"] = float("nan")
    open_review(tab, save_rows(job, rows))
    assert tab.locator("article").count() == 3


@pytest.mark.slow
def test_a_poor_match_shows_with_its_extra_speech_as_text(tab, job):
    rows = load_rows(job)
    rows[0] |= {"match": 0.25, "extra": [{"text": MARKUP, "start": 0.3, "end": 0.5, "confidence": 1}]}
    open_review(tab, save_rows(job, rows))
    assert tab.locator(".match").all_text_contents() == ["match 25%", "match 100%", "match 100%"]
    assert tab.locator(".extra:visible").count() == 1
    assert tab.locator(".extra .word").text_content() == MARKUP
    assert tab.locator("img").count() == 0
    tab.locator(".extra .word").click()
    assert tab.wait_for_function("window.played").json_value()["from"] == pytest.approx(0.22)


@pytest.mark.slow
def test_markup_stays_text(tab, job):
    rows = load_rows(job)
    word = {"text": MARKUP, "start": 0, "end": 1, "confidence": 0, "heard": True, "letters": []}
    rows[0] |= {
        "pred_text": MARKUP,
        "words": [word],
        "confidence": 0,
        "gold": f"{MARKUP} كَ",
        "audio_filepath": FILE_NAME,
    }
    open_review(tab, save_rows(job, rows), "--reference-column", "gold")
    assert tab.locator("img").count() == 0
    for selector in (".text", ".reference", ".name", ".note", "#failures li"):
        assert "<img src=x onerror=alert(1)>" in tab.locator(selector).first.text_content()


def test_review_replaces_only_its_own_page(job, capsys):
    before = job.read_bytes()
    assert [ctcdiac("review", job), ctcdiac("review", job), ctcdiac("review", job, "-o", job)] == [0, 0, 1]
    assert job.read_bytes() == before
    assert ctcdiac("review", job, "-o", job.with_suffix(".pdf")) == 1
    assert ctcdiac("review", job, "--reference-column", "gold") == 1
    assert "no column 'gold'" in capsys.readouterr().err


@pytest.mark.slow
def test_a_notebook_shows_one_result(tab):
    samples = speak(SENTENCES[0])
    result = Diacritizer(LevelModel(), prior=False)(samples, BARE[0], sampling_rate=16_000)
    tab.set_content(show(result, samples, sampling_rate=16_000, reference='"كُتُبُ"')._repr_html_())
    frame = tab.frame_locator("iframe")
    assert frame.locator(".text").text_content() == SENTENCES[0]
    assert frame.locator(".reference").text_content() == '"كُتُبُ"'
    assert frame.locator("button:visible").all_text_contents() == ["Play"]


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
