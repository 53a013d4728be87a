"""Audio as users have it -> mono float32 samples at a model's rate."""

import io
import itertools
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any, BinaryIO

import av
import numpy as np
import soxr

from .errors import AudioError, InputError

RATES = range(1_000, 768_001)
MAX_CHANNELS = 16
BLOCK = 1 << 16  # samples converted at a time, so that a long file is never held at its own rate
MAX_GAP = 0.25  # seconds
RUN_UP = 1.0  # seconds decoded before a segment: a lossy frame depends on the ones before it


def load_audio(
    audio: Any,
    target_rate: int,
    *,
    sampling_rate: int | None = None,
    offset: float = 0.0,
    duration: float | None = None,
) -> np.ndarray:
    """Mono float32 samples at `target_rate`, with full scale at 1.

    Args:
        audio: A path, the bytes of a file or a binary file object, in any format that FFmpeg reads; an array
            or tensor of float or integer samples, with channels first or last; or a `datasets` audio value.
        target_rate: The rate to resample to, in Hz.
        sampling_rate: The rate of an array or tensor. Everything else states its own.
        offset: Where to start, in seconds.
        duration: How much to take at most, in seconds. None is all the rest.

    >>> load_audio(np.zeros((2, 44100), np.int16), 16000, sampling_rate=44100, offset=0.5).shape
    (8000,)
    """
    if not 0 <= offset < math.inf or not (duration is None or 0 < duration < math.inf):
        raise InputError(f"a segment needs offset >= 0 and duration > 0 seconds, got {offset} and {duration}")
    audio, sampling_rate = _unwrap(audio, sampling_rate)
    name = "the audio"
    if isinstance(audio, str | os.PathLike):
        name = os.fsdecode(audio)
    if isinstance(audio, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(audio, "read"):
        samples = _from_file(audio, name, target_rate, offset, duration)
    else:
        samples = _from_array(audio, sampling_rate, target_rate, offset, duration)
    if not samples.size:
        raise AudioError(f"{name} has no samples" + (f" after {offset:g} s" if offset else ""))
    peak = max(samples.max(), -samples.min())
    if not np.isfinite(peak):
        raise AudioError(f"{name} has samples that are NaN or infinite")
    if peak > 128:  # PCM values, whose bit depth a float or a wide integer does not tell
        samples /= next((scale for scale in (2**15, 2**23) if peak < 2 * scale), 2**31)
    return samples


def _unwrap(audio: Any, sampling_rate: int | None) -> tuple[Any, int | None]:
    """The file or the samples inside a `datasets` audio value."""
    if hasattr(audio, "get_all_samples"):
        decoded = audio.get_all_samples()
        return decoded.data, decoded.sample_rate
    if not isinstance(audio, Mapping):
        return audio, sampling_rate
    for key in ("array", "raw", "bytes", "path"):
        if audio.get(key) is not None:
            return audio[key], audio.get("sampling_rate") or sampling_rate
    raise AudioError(f"an audio mapping needs a value for 'array', 'bytes' or 'path'; it has {list(audio)}")


def _from_array(audio: Any, rate: Any, target_rate: int, offset: float, duration: float | None) -> np.ndarray:
    frames = _channels_last(audio)
    if np.ndim(rate) or rate not in RATES:
        raise AudioError(f"an array or tensor needs its rate in Hz, as in sampling_rate=16000; got {rate!r}")
    frames = frames[round(offset * rate) :][: None if duration is None else round(duration * rate)]
    samples = _downmix(frames)
    if frames.dtype.kind != "f" and frames.itemsize <= 2:
        full_scale = 2 ** (8 * frames.itemsize - 1)
        samples /= full_scale
        samples -= frames.dtype.kind == "u"
    elif frames.dtype.kind != "f" and np.abs(samples).max(initial=0) <= 128:
        samples /= 2**15
    return samples if rate == target_rate else soxr.resample(samples, rate, target_rate)


def _channels_last(audio: Any) -> np.ndarray:
    """`audio` as [samples, channels]."""
    if hasattr(audio, "detach"):  # a torch tensor: NumPy has no bfloat16, gradients or GPU
        audio = audio.detach().cpu()
        audio = audio.float() if audio.is_floating_point() else audio
    try:
        array = np.asarray(audio)
    except ValueError:  # ragged, like the pair that `soundfile.read` returns
        array = np.asarray(None)
    if array.dtype.kind not in "fiu" or array.ndim == 0:
        raise AudioError(
            f"audio must be a path, bytes, a file object or an array of samples, got {type(audio).__name__}"
        )
    if not array.size:
        raise AudioError("the audio has no samples")
    frames = np.atleast_2d(array.squeeze())
    if frames.ndim > 2 or min(frames.shape) > MAX_CHANNELS:
        raise AudioError(f"audio must be one clip of up to {MAX_CHANNELS} channels, got shape {array.shape}")
    return frames.T if frames.shape[0] < frames.shape[1] else frames


def _from_file(source: Any, name: str, target_rate: int, offset: float, duration: float | None) -> np.ndarray:
    """FFmpeg reads them all: libsndfile silently cuts short joined files, and MP3s that state no length."""
    length = None if duration is None else round(duration * target_rate)
    try:
        with _open(source, name) as file, _container(file, name) as container:
            if not container.streams.audio:
                raise AudioError(f"{name} has no audio track")
            start, frames = _seek(container, name, offset)
            skip = max(0, round((offset - start) * target_rate))
            buffer = bytearray()  # grows in place, where joining blocks would need twice the memory
            for block in _resample(frames, target_rate):
                buffer += block[skip:].data
                skip = max(0, skip - len(block))
                if length is not None and len(buffer) >= length * block.itemsize:
                    break
    except (av.FFmpegError, OSError) as error:
        reason = "it is corrupt, or not audio" if isinstance(error, av.FFmpegError) else error.strerror
        raise AudioError(f"cannot read {name}: {reason or error}") from error
    return np.frombuffer(buffer, np.float32)[:length]


def _open(source: Any, name: str) -> BinaryIO | nullcontext[BinaryIO]:
    """A binary file that can seek. The caller's own file object is left open."""
    if isinstance(source, str | os.PathLike):
        if "\0" in name:
            raise AudioError(f"{name!r} is not a path")
        file = open(os.path.expanduser(name), "rb")  # noqa: SIM115 (the caller closes it)
        if file.seekable():
            return file
        with file:
            return io.BytesIO(file.read())
    if not hasattr(source, "read"):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase) or getattr(source, "closed", False):
        raise AudioError("an audio file object must be open in binary mode ('rb')")
    if not (hasattr(source, "seekable") and source.seekable()):
        return io.BytesIO(source.read())
    return nullcontext(source)


def _container(file: BinaryIO, name: str) -> Any:
    file.seek(0)
    if not file.read(1):
        raise AudioError(f"{name} is empty")
    file.seek(0)
    # Tags are often in a legacy encoding; and a playlist must not make FFmpeg open anything else.
    return av.open(file, "r", metadata_errors="ignore", options={"protocol_whitelist": "none"})


def _seek(container: Any, name: str, offset: float) -> tuple[float, Iterator[Any]]:
    """The frames from a little before `offset` on, and the time of the first."""
    frames = _decode(container, name)
    first = origin = next(frames, None)
    if origin is not None and origin.pts is not None and offset > 2 * RUN_UP:
        stream = container.streams.audio[0]
        container.seek(origin.pts + int((offset - RUN_UP) / stream.time_base), stream=stream)
        frames = _decode(container, name)
        first = next(frames, None)
    if first is None or origin is None:
        return 0.0, frames
    return 0.0 if first is origin else first.time - origin.time, itertools.chain([first], frames)


def _decode(container: Any, name: str) -> Iterator[Any]:
    gapless = container.format.name in ("flac", "ogg")  # whose damaged parts FFmpeg passes over in silence
    good = bad = 0
    end = math.inf
    for packet in container.demux(audio=0):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # as a rule a tag: at the end, or between two joined files
            bad += 1
            if bad > 2 + good // 20:
                raise AudioError(f"cannot read {name}: it is corrupt") from None
            continue
        good += 1
        for frame in frames:
            if gapless and frame.time is not None:
                if frame.time > end + MAX_GAP:
                    raise AudioError(f"cannot read {name}: it is corrupt from {end:.1f} s on")
                end = frame.time + frame.samples / frame.rate
            yield frame


def _resample(frames: Iterator[av.AudioFrame], target_rate: int) -> Iterator[np.ndarray]:
    """Blocks of mono samples. Joined files may change their rate or channels part way."""
    for (rate, channels, *_), run in itertools.groupby(
        frames, lambda frame: (frame.rate, frame.layout.nb_channels, frame.layout.name, frame.format.name)
    ):
        to_float, resampler = av.AudioResampler(format="flt"), soxr.ResampleStream(rate, target_rate, 1)
        for block in _blocks(run):
            for converted in to_float.resample(block):
                yield resampler.resample_chunk(_downmix(converted.to_ndarray().reshape(-1, channels)))
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def _blocks(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    """The frames joined, since converting each small one alone takes as long as decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # or the queue would refuse the jump where two files join
        queue.write(frame)
        if queue.samples >= BLOCK:
            yield queue.read()
    yield queue.read()


def _downmix(frames: np.ndarray) -> np.ndarray:
    """The mean of [samples, channels] as a new float32 array; `mean` is slow along so short an axis."""
    samples = frames[:, 0].astype(np.float32)
    for channel in frames.T[1:]:
        samples += channel
    samples /= frames.shape[1]
    return samples
