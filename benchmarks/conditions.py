"""Worse recordings of the same speech, made in the waveform, by other means than training's augmentation."""

import numpy as np
import soxr

RATE = 16_000


def noisy(samples, rng, slope=0.0, decibels=15):
    """With noise whose power falls as frequency ** -slope: 0 is white, 1 is pink."""
    spectrum = np.fft.rfft(rng.standard_normal(len(samples)))
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    noise = np.fft.irfft(spectrum * np.maximum(hertz, 50) ** (-slope / 2), len(samples))
    return (samples + noise * samples.std() / noise.std() * 10 ** (-decibels / 20)).astype(np.float32)


def telephone(samples, rng):
    """300-3400 Hz, at 8 kHz, in 8-bit mu-law."""
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    band = np.clip(np.minimum(hertz - 250, 3450 - hertz) / 100, 0, 1)
    narrow = soxr.resample(np.fft.irfft(np.fft.rfft(samples) * band, len(samples)), RATE, 8000)
    codes = np.round(np.log1p(255 * np.abs(narrow) / np.abs(narrow).max()) / np.log(256) * 127)
    return soxr.resample(np.sign(narrow) * (256 ** (codes / 127) - 1) / 255, 8000, RATE).astype(np.float32)


def reverberant(samples, rng, seconds=0.5):
    """In a room whose echo, as loud as the direct sound, falls 60 dB in `seconds`."""
    time = np.arange(round(seconds * RATE)) / RATE
    room = rng.standard_normal(len(time)) * 1000 ** (-time / seconds) * (time > 0.005)
    room[0] = np.linalg.norm(room)
    size = len(samples) + len(room)
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(room / room[0], size)).astype(np.float32)


def faster(samples, rng):
    """Played 20% faster, and so with a smaller, higher voice."""
    return soxr.resample(samples, 1.2 * RATE, RATE)


CONDITIONS = {
    "as recorded": lambda samples, rng: samples,
    "white noise, 15 dB": noisy,
    "pink noise, 15 dB": lambda samples, rng: noisy(samples, rng, slope=1),
    "telephone": telephone,
    "reverberant room": reverberant,
    "20% faster and higher": faster,
}
