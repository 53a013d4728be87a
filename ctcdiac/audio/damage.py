"""Decoding that keeps time. FFmpeg passes over a damaged stretch in silence, and all that follows comes too early."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from ..errors import AudioError

TOLERANCE = 0.1  # seconds by which a time may be off
GLITCH = 0.25  # seconds that a few bad bytes can cost, and that silence may stand in for
# The formats that store timestamps, with the longest gap in seconds: a recorder may leave out silence or lost packets.
LONGEST_GAPS = {"flac": GLITCH, "ogg": GLITCH} | dict.fromkeys(["asf", "flv", "matroska", "mov", "mpeg", "mpegts"], 60)
RESTART = 1.0  # seconds by which timestamps go back, at least, where two files are joined
TAGS = (b"ID3", b"TAG", b"APETAGEX")  # at the end of an MP3, and so also between two that were joined
RECOVERY = 4  # packets in a row that must decode for junk to be over: a picture can pass for one or two
LARGEST_PACKET = 1500  # bytes, in Opus


def decode(container: Any, name: str) -> Iterator[Any]:
    """The first audio track from where the container stands, with silence in the gaps that its timestamps show."""
    longest, end = LONGEST_GAPS.get(container.format.name.partition(",")[0]), None
    for frame in _frames(container, name, has_times=bool(longest)):
        if longest and frame.time is not None:
            if end is None or frame.time < end - RESTART:
                end = frame.time
            if (gap := frame.time - end) > longest:
                raise _corrupt(name, end)
            if gap > TOLERANCE:
                yield _silence(gap, frame.rate)
                end = frame.time
            end += frame.samples / frame.rate
        yield frame


def _frames(container: Any, name: str, has_times: bool) -> Iterator[Any]:
    """What can be decoded. Where timestamps cannot show a loss, as in an MP3, the bytes or the stated length do."""
    junk: list[Any] = []  # the packets of the stretch that is being passed over
    loss = None  # when the first such stretch ended, if audio followed it
    last = None
    good = streak = size = 0  # packets decoded, in all and in a row; and their bytes
    seconds = lost = end = 0.0
    for packet in container.demux(audio=0):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames = None
        if not frames:
            if good and (frames is None or _is_tag(packet)):
                junk.append(packet)
                streak = 0
            continue
        for frame in frames:
            seconds += frame.samples / frame.rate
            end = (frame.time or 0) + frame.samples / frame.rate
            yield frame
        last, good, streak, size = packet, good + 1, streak + 1, size + packet.size
        if junk and streak == RECOVERY:
            if not _is_tag(junk[0]):
                loss, gap = loss or end, sum(refused.size for refused in junk) * seconds / size
                if (lost := lost + gap) > GLITCH:
                    raise _corrupt(name, loss)
                if not has_times:
                    yield _silence(gap, frame.rate)
            junk.clear()

    if len(junk) > 2 + good // 20 and not _is_tag(junk[0]):  # a file that was cut short or padded ends in a few
        raise _corrupt(name, end)
    stated = (container.duration or 0) / av.time_base
    if loss and stated > max(end, seconds + lost) + TOLERANCE:
        raise _corrupt(name, loss)
    if last is not None and _stopped_early(container, last) and not 0 < stated < end + TOLERANCE:
        raise _corrupt(name, end)


def _stopped_early(container: Any, last: Any) -> bool:
    """Damage ends a WebM cluster, of several seconds. After the last cluster, no timestamp is left to show it."""
    if "webm" not in container.format.name or len(container.streams) > 1:
        return False
    unread = container.size - last.pos - last.size
    return unread > 2 * last.size + LARGEST_PACKET  # more than the part of a packet that a cut leaves


def _is_tag(packet: Any) -> bool:
    return bytes(packet).startswith(TAGS)


def _silence(seconds: float, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, round(seconds * rate)), np.float32), "flt", "mono")
    frame.rate = rate
    return frame


def _corrupt(name: str, time: float) -> AudioError:
    return AudioError(f"cannot read {name}: it is corrupt at {time:.1f} s")
