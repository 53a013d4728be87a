"""Worker processes, and batches for a model on a GPU. A forked worker keeps the patches of its test."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from fake_corpus import SENTENCES, LevelModel, ctcdiac, load_rows, make_corpus, save_audio, save_rows, speak, start

from ctcdiac import Diacritizer, InputError, ModelError
from ctcdiac.acoustic import chunks
from ctcdiac.corpus import diacritize_corpus, marker, threads, workers
from ctcdiac.manifest import Row
from ctcdiac.orthography.arabic import ARABIC

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


class BatchModel(LevelModel):
    runs_batches = True

    def __init__(self, too_long=None):
        self.batches, self.too_long = [], too_long

    def batch(self, clips):
        self.batches.append(len(clips))
        if self.too_long in map(len, clips):
            raise MemoryError("no room")
        return list(map(self, clips))


def mark(manifest, model=None, prior=False, workers=2):
    return list(diacritize_corpus(manifest, Diacritizer(model or LevelModel(), prior=prior), workers=workers))


def before_reading(monkeypatch, action):
    read = Row.samples
    monkeypatch.setattr(Row, "samples", lambda row, *a, **k: (action(row.fields["n"]), read(row, *a, **k))[1])


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = multiprocessing.active_children()
    yield
    assert set(multiprocessing.active_children()) <= set(before)


@pytest.mark.parametrize(("rows", "processes"), [(40, 3), (2, 2)])
def test_rows_are_read_in_as_many_other_processes_as_there_is_work_for(tmp_path, monkeypatch, rows, processes):
    manifest = make_corpus(tmp_path, rows)
    alone = mark(manifest, workers=1)
    before_reading(monkeypatch, lambda n: (tmp_path / f"{os.getpid()}.pid").touch())
    assert mark(manifest, workers=3) == alone
    readers = {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert len(readers) == processes and os.getpid() not in readers


def test_one_long_recording_stays_in_the_callers_process_and_shows_its_progress(tmp_path, monkeypatch, capsys):
    manifest = make_corpus(tmp_path, 1)
    save_audio(tmp_path / "wavs/0.wav", np.append(speak(SENTENCES[0]), np.zeros(30 * 16_000)))
    monkeypatch.setattr(chunks, "PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(workers, "cores", lambda: 4)
    assert mark(manifest, workers=None)[0]["pred_text"] == SENTENCES[0]
    assert "Listening" in capsys.readouterr().err


@pytest.mark.parametrize("model", [LevelModel, BatchModel])
def test_recordings_that_wait_on_disk_give_the_same_rows(tmp_path, monkeypatch, model):
    manifest = make_corpus(tmp_path)
    save_audio(tmp_path / "wavs/0.wav", np.append(np.zeros(40 * 16_000), speak(SENTENCES[0])))
    expected = mark(manifest, workers=1)
    monkeypatch.setattr("ctcdiac.audio.files.MOST_HELD", 1 << 20)
    monkeypatch.setattr(chunks, "BATCH", 2)
    assert mark(manifest, model()) == expected and expected[0]["pred_text"] == SENTENCES[0]


def test_a_script_may_end_in_the_middle_of_a_corpus(tmp_path):
    script = f"""
from fake_corpus import Diacritizer, LevelModel, batch
rows = batch.diacritize_corpus({str(make_corpus(tmp_path, 50))!r}, Diacritizer(LevelModel(), prior=False), workers=2)
print(next(rows)["n"])
"""
    (tmp_path / "script.py").write_text(script)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "0\n", "")


def test_an_own_model_and_prior_stay_in_the_callers_process(tmp_path):
    calls, lock = [], threading.Lock()  # which cannot be pickled

    class Model(LevelModel):
        def __call__(self, samples):
            with lock:
                calls.append("model")
            return super().__call__(samples)

    def prior(text):
        calls.append("prior")
        return np.zeros((len(ARABIC.slots(text)), ARABIC.width))

    manifest = make_corpus(tmp_path)
    assert [row["pred_text"] for row in mark(manifest, Model())] == SENTENCES and calls == ["model"] * 4
    assert [row["pred_text"] for row in mark(manifest, prior=prior)] == SENTENCES and calls[4:] == ["prior"] * 4


@pytest.mark.parametrize("model", [LevelModel, BatchModel])
def test_a_clip_that_kills_its_worker_fails_alone(tmp_path, monkeypatch, model):
    def die(n):
        if n == 30 or (n == 5 and not (tmp_path / "died").exists()):
            (tmp_path / ("died" if n == 5 else "always")).touch()
            os.kill(os.getpid(), signal.SIGKILL)

    manifest = make_corpus(tmp_path, 50)
    expected = mark(manifest)
    before_reading(monkeypatch, die)
    records = mark(manifest, model())
    failed, sound = records.pop(30), expected.pop(30)
    assert records == expected and (tmp_path / "died").exists()
    assert "worker died (Killed)" in failed.pop("error")
    assert failed == {name: sound[name] for name in ("audio_filepath", "text", "n", "row_hash")}


def test_workers_that_are_killed_together_lose_no_row(tmp_path):
    manifest = make_corpus(tmp_path, 60)
    rows = diacritize_corpus(manifest, Diacritizer(LevelModel(), prior=False), workers=3)
    first = next(rows)
    for worker in multiprocessing.active_children():
        worker.kill()
    assert [first, *rows] == mark(manifest, workers=1)


@pytest.mark.parametrize("forks", [True, False])
def test_batches_give_the_same_rows_and_a_bad_clip_fails_alone(tmp_path, monkeypatch, forks):
    monkeypatch.setattr(workers, "can_fork", lambda: forks)
    rows = [row for row in load_rows(make_corpus(tmp_path, 120)) if row["n"] % 4 != 3 or row["n"] == 99]
    manifest = save_rows(tmp_path / "m.jsonl", [*rows, "{oops", rows[0] | {"audio_filepath": "gone.wav"}, rows[1]])
    expected, model = mark(manifest, workers=1), BatchModel()
    assert mark(manifest, model) == expected and 30 < max(model.batches) <= chunks.BATCH
    records = mark(manifest, BatchModel(too_long=len(speak(SENTENCES[3]))))
    assert [(row["n"], row["error"]) for row in records if row not in expected] == [(99, "MemoryError: no room")]


def test_long_clips_do_not_pile_up_in_a_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(marker, "MOST_WAITING", 3)
    records = mark(make_corpus(tmp_path, 60), model := BatchModel())
    assert [row["pred_text"] for row in records] == SENTENCES * 15 and max(model.batches) in (3, 4)


@pytest.mark.parametrize("where", ["model", "worker"])
def test_an_unfit_model_stops_the_job(tmp_path, monkeypatch, where):
    def refuse(*arguments):
        raise ModelError("unfit")

    monkeypatch.setattr(*((LevelModel, "__call__") if where == "model" else (Diacritizer, "decode")), refuse)
    with pytest.raises(ModelError, match="unfit"):
        mark(make_corpus(tmp_path, 20))


def test_a_reader_that_stops_does_not_wait_for_a_busy_worker(tmp_path, monkeypatch):
    before_reading(monkeypatch, lambda n: n and time.sleep(600))
    rows = diacritize_corpus(make_corpus(tmp_path), Diacritizer(LevelModel(), prior=False), workers=2)
    assert next(rows)["pred_text"] == SENTENCES[0]
    rows.close()


def test_a_pools_worker_can_mark_a_corpus(tmp_path):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert [row["pred_text"] for row in pool.apply(mark, [make_corpus(tmp_path)])] == SENTENCES


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_workers_must_be_a_count(tmp_path, count):
    with pytest.raises(InputError, match="workers must be"):
        mark(make_corpus(tmp_path), workers=count)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_stopped_job_leaves_no_worker_and_resumes(tmp_path, how):
    manifest, out = make_corpus(tmp_path, 8), tmp_path / "out.jsonl"
    rows = load_rows(manifest)
    os.mkfifo(tmp_path / "stuck.wav")  # a worker waits on it for ever
    save_rows(manifest, [*rows[:4], *[rows[0] | {"audio_filepath": "stuck.wav"}] * 4])
    # A shell makes what it runs in the background ignore Ctrl-C.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start("batch", manifest, "-o", out, "--workers", 2, **options) as job:
        while job.poll() is None and not (out.exists() and out.read_bytes().count(b"\n") == 4):
            time.sleep(0.01)
        assert len(psutil.Process(job.pid).children()) == 2
        job.kill() if how == "kill" else os.killpg(job.pid, signal.SIGINT)
        errors = job.communicate(timeout=60)[1]  # which waits for the workers too, since they share the stream
    assert "Traceback" not in errors and job.returncode == (-signal.SIGKILL if how == "kill" else 130)
    assert ctcdiac("batch", save_rows(manifest, rows), "-o", out) == 0
    assert [row["pred_text"] for row in load_rows(out)] == SENTENCES * 2


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "9900000 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(threads, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        Path(tmp_path, name).write_text(content)
    assert threads.cores() == expected
