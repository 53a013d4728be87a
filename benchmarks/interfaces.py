"""Time start-up, each command and the main functions, at a usual size and at ten times that.

    python -m benchmarks.interfaces

Each row runs in a new process, on inputs made here. It needs espeak-ng, and Linux for the memory figures.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

ROOT = Path(__file__).parents[1]
RATE, CLIPS, LINES = 16_000, 8, 10_000  # the usual size; a line has ten words
SCALES = (1, 10)
WORDS = """كَتَبَ الْوَلَدُ الدَّرْسَ ثُمَّ لَعِبَ مَعَ صَدِيقِهِ فِي الْحَدِيقَةِ ذَهَبَ الْمُعَلِّمُ إِلَى الْمَدْرَسَةِ صَبَاحًا وَقَرَأَ كِتَابًا
    جَدِيدًا عَنْ تَارِيخِ الْمَدِينَةِ شَرِبَتْ أُخْتِي الْمَاءَ بَعْدَ الطَّعَامِ يُسَافِرُ التَّاجِرُ كُلَّ شَهْرٍ""".split()  # noqa: SIM905

ONE_CLIP = """
import ctcdiac
from benchmarks.posteriors import synthesize
vocabulary, [clip] = synthesize(1)
ctcdiac.{}(clip.log_probs, ctcdiac.build_lattice(clip.text, vocabulary, {})).words
"""
SEARCHES = {
    "`viterbi`": ONE_CLIP.format("viterbi", ""),
    "`prefix_search`": ONE_CLIP.format("prefix_search", "").replace(".words", "[0].words"),
    "`posterior_decode`, as `Diacritizer` runs it": ONE_CLIP.format(
        "posterior_decode", "tolerant=True, prior=[[0.0] * 15] * len(clip.text.replace(' ', ''))"
    ),
}
# What follows `ctcdiac`, in the folder of each size, and what the usual size is.
COMMANDS = {
    "diacritize short.wav -f short.txt": "{short:.0f} s",
    "batch clips.jsonl --strip -o job.jsonl": "{clips} clips, {long:.0f} s",
    "review job.jsonl": "{clips} clips",
    "export job.jsonl -o marked.jsonl": "{clips} clips",
    "export job.jsonl --format textgrid -o grids": "{clips} clips",
    "evaluate reference.txt output.txt": "{words:,} words",
    "train clips.jsonl --start built-in --epochs 1 -o model": "{clips} clips",
    "complexity measure reference.txt": "{words:,} words",
    "complexity errors pairs.jsonl": "{words:,} words",
}


def make_inputs():
    """A folder for each size, with espeak-ng's speech of random words, and texts to score."""
    import numpy as np

    from ctcdiac.orthography.arabic import ARABIC
    from ctcdiac.training.synthetic import speak

    def write(name, texts, sounds):
        with wave.open(f"{name}.wav", "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((np.concatenate(sounds).clip(-1, 1) * 32767).astype("<i2"))
        Path(f"{name}.txt").write_text(ARABIC.strip(" ".join(texts)), "utf-8")
        return sum(map(len, sounds)) / RATE

    def write_lines(name, lines):
        Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=6)) for _ in range(10 * CLIPS)]
    sounds = [speak(text) for text in texts]
    for scale in SCALES:
        Path(str(scale)).mkdir()
        clips, short = scale * CLIPS, scale * 2
        for i in range(clips):
            write(f"{scale}/{i}", [texts[i]], [sounds[i]])
        write_lines(f"{scale}/clips.jsonl", (json.dumps({"path": f"{i}.wav", "text": texts[i]}) for i in range(clips)))
        reference = [" ".join(rng.choices(WORDS, k=10)) for _ in range(scale * LINES)]
        output = [line.replace("\N{ARABIC DAMMA}", "\N{ARABIC FATHA}", 1) for line in reference]
        pairs = ({"text": a, "pred_text": b, "duration": 5} for a, b in zip(reference, output, strict=True))
        write_lines(f"{scale}/reference.txt", reference)
        write_lines(f"{scale}/output.txt", output)
        write_lines(f"{scale}/pairs.jsonl", map(json.dumps, pairs))
        sizes = {
            "short": write(f"{scale}/short", texts[:short], sounds[:short]),
            "long": write(f"{scale}/long", texts[:clips], sounds[:clips]),
        }
        write_lines(f"{scale}/sizes.json", [json.dumps(sizes | {"clips": clips, "words": 10 * len(reference)})])


def peak_megabytes(reset=False):
    """This process's peak resident memory, on Linux."""
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def time_functions():
    """Print each function's seconds and added megabytes at both sizes, after a call that warms it up."""
    import torch

    import ctcdiac
    from ctcdiac.audio import load_audio
    from ctcdiac.training.loss import lattice_loss

    diacritizer, figures = ctcdiac.Diacritizer(), {}

    def call(name, function, *arguments, **options):
        before, start = peak_megabytes(reset=True), time.perf_counter()
        result = function(*arguments, **options)
        figures.setdefault(name, []).append((time.perf_counter() - start, max(0, peak_megabytes() - before)))
        return result

    def loss(log_probs, text):
        batch = torch.tensor(log_probs[None], requires_grad=True)
        lattice = ctcdiac.build_lattice(text, diacritizer.model.vocabulary)
        lattice_loss(batch, [lattice], [len(log_probs)]).sum().backward()

    for scale in (1, *SCALES):
        short, long = (Path(f"{scale}/{name}.txt").read_text("utf-8") for name in ("short", "long"))
        call("diacritize(path, text)|{short:.0f} s", ctcdiac.diacritize, f"{scale}/short.wav", short)
        samples = call("load_audio(path, 16000)|{long:.0f} s", load_audio, f"{scale}/long.wav", RATE)
        log_probs = call("Diacritizer.log_probs|{long:.0f} s", diacritizer.log_probs, samples, RATE)
        result = call("Diacritizer.decode|{long:.0f} s", diacritizer.decode, log_probs, long)
        call("Result.to_dict|{long:.0f} s", result.to_dict)
        call("lattice_loss|{short:.0f} s", loss, diacritizer.log_probs(f"{scale}/short.wav"), short)
    print(json.dumps({name: runs[1:] for name, runs in figures.items()}))


def python(*arguments, folder, cache):
    """Run Python to its end: its seconds, peak megabytes and output."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(cache)}
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log
        )
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(arguments)} failed:\n{log.read().decode()}")
    return seconds, usage.ru_maxrss / 1024, output


def row(name, size, *runs, plus=""):
    times = (f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.2g} ms" for seconds, *_ in runs)
    cells = [f"{shown} | {plus}{run[1]:.0f} MB" for shown, run in zip(times, runs, strict=True)]
    print("|", name, "|", size, "|", " | ".join([*cells, "|"][:2]), "|", flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        place = {"folder": Path(scratch), "cache": Path(scratch, "cache")}

        def here(function):  # a child's peak memory starts from its parent's, so this process stays small
            return python("-c", f"from benchmarks.interfaces import {function}; {function}()", **place)[2]

        def best(*arguments):
            return min(python(*arguments, **place) for _ in range(3))

        here("make_inputs")
        sizes = json.loads(Path(scratch, "1", "sizes.json").read_bytes())
        print("| | Usual size | Time | Memory | Time at 10x | Memory at 10x |\n|---|---|--:|--:|--:|--:|")
        row("`import ctcdiac`", "", best("-c", "import ctcdiac"))
        row("`ctcdiac --help`", "", best("-m", "ctcdiac", "--help"))
        for name, script in SEARCHES.items():
            place["cache"] = tempfile.mkdtemp(dir=scratch)
            row(f"{name}: first ever", "one clip", python("-c", script, **place))
            row(f"{name}: later", "one clip", best("-c", script))

        functions = json.loads(here("time_functions"))  # this also compiles what the commands need
        row("`ctcdiac demo`", "3 s", python("-m", "ctcdiac", "demo", **place))
        for command, size in COMMANDS.items():
            folders = ({"folder": Path(scratch, str(scale))} for scale in SCALES)
            runs = [python("-m", "ctcdiac", *command.split(), **place | folder) for folder in folders]
            row(f"`ctcdiac {command}`", size.format(**sizes), *runs)
        for label, runs in functions.items():
            name, size = label.split("|")
            row(f"`{name}`", size.format(**sizes), *runs, plus="+")


if __name__ == "__main__":
    main()
