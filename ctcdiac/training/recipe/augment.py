"""Make a few studio voices stand for many voices, rooms and microphones.

All of it runs on the batch's device, and nearly all on the spectrum, where each change is a few operations.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ...acoustic.features import RATE, WINDOW, log_mel, power_spectrum, windows

BINS = WINDOW // 2 + 1
ECHO = RATE // 2  # samples of a room's response
ENVELOPE = 30  # cepstral coefficients that belong to the vocal tract, not to the pitch


def frame_centres(samples: Tensor, lengths: Tensor, frames: int) -> Tensor:
    """The samples at which to read each clip, [clips, frames], to stretch it at an uneven pace."""
    pace = (0.2 * _smooth(samples, 1 + frames // 30, frames)).exp().cumsum(1)
    return ((pace - pace[:, :1]) / pace[:, -1:] * lengths[:, None]).long()


def spectrum_at(samples: Tensor, centres: Tensor) -> Tensor:
    return power_spectrum(windows(samples)[torch.arange(len(samples), device=samples.device)[:, None], centres])


def augmented_features(samples: Tensor, centres: Tensor, mels: int, music: Tensor | None = None) -> Tensor:
    """Features [clips, frames, mels]. The clips are damaged at random, and their timing is kept."""
    if music is not None:
        samples = _add_music(samples, music)
    power = _transmit(_add_noise(_change_voice(spectrum_at(_overdrive(_reverberate(samples)), centres))))
    thump = _uniform(power, 0, 4.5) * _chance(power, 0.06)  # on the microphone: speech is then far below the peak
    return _mask(log_mel(power, mels, thump))


def _add_music(samples: Tensor, music: Tensor) -> Tensor:
    starts = torch.randint(len(music), (len(samples), 1), device=samples.device)
    tune = F.normalize(music[(starts + torch.arange(samples.shape[1], device=samples.device)) % len(music)].float())
    level = samples.norm(dim=1, keepdim=True) * _power(_uniform(samples, -25, -4)).sqrt()
    return samples + tune * level * _chance(samples, 0.12)


def _reverberate(samples: Tensor) -> Tensor:
    seconds = torch.arange(ECHO, device=samples.device) / RATE
    tail = torch.randn(len(samples), ECHO, device=samples.device)
    tail *= (-6.9 * seconds / _uniform(samples, 0.1, 0.9)).exp() * (seconds > _uniform(samples, 0.001, 0.02))
    room = F.normalize(tail) * _power(_uniform(samples, -16, 3)).sqrt() * _chance(samples, 0.3)
    size = 1 << (samples.shape[1] + ECHO).bit_length()
    echo = torch.fft.irfft(torch.fft.rfft(samples, size) * torch.fft.rfft(room, size))
    return samples + echo[:, : samples.shape[1]]


def _overdrive(samples: Tensor) -> Tensor:
    return torch.where(_chance(samples, 0.08), (samples * _uniform(samples, 1, 6)).clamp(-1, 1), samples)


def _change_voice(power: Tensor) -> Tensor:
    """Move the formants and the harmonics apart from each other: deeper men, women, children."""
    level = (power + 1e-9).log()
    bins = torch.arange(BINS, device=power.device)
    cosines = F.normalize((math.pi * (bins + 0.5) * bins[:ENVELOPE, None] / BINS).cos())
    envelope = level @ cosines.T @ cosines
    size = _uniform(power, -0.14, 0.24)
    pitch = (2 * size + _uniform(power, -0.15, 0.25)).exp()
    formants = (size + 0.04 * _smooth(power, 5, BINS)[:, None]).exp()
    level = _read_at(envelope, bins / formants) + _read_at(level - envelope, bins / pitch) * pitch.sqrt()
    return torch.where(_chance(power, 0.6), level.exp(), power)


def _add_noise(power: Tensor) -> Tensor:
    """Coloured noise that swells and fades, or the babble of the batch's other clips played backwards."""
    frames = power.shape[1]
    loudness = power.mean((1, 2), keepdim=True) + 1e-4
    power = power * (_smooth(power, 2 + frames // 200, frames)[..., None] * _uniform(power, 0, 1)).exp()
    bins = torch.arange(BINS, device=power.device)
    colour = (bins + 2) ** _uniform(power, -2, 0.3) * (
        _smooth(power, 24, BINS)[:, None] * _uniform(power, 0, 1.5)
    ).exp()
    swell = (_smooth(power, 2 + frames // 15, frames)[..., None] * 2 * _uniform(power, 0, 1) ** 3).exp()
    others = (power / loudness).flip(1)
    babble = sum(others.roll((shift, 37 * shift), (0, 1)) for shift in range(1, 5))
    noise = torch.where(_chance(power, 0.25), babble, colour * swell)
    decibels = torch.where(_chance(power, 0.55), _uniform(power, 5, 28), _uniform(power, 28, 80))
    noise *= loudness / (noise.mean((1, 2), keepdim=True) + 1e-12) * _power(-decibels)
    real, imaginary = torch.randn(2, *power.shape, device=power.device) * (noise / 2).sqrt()
    return (power.sqrt() + real).square() + imaginary.square()


def _transmit(power: Tensor) -> Tensor:
    """A microphone's colour, a channel's band, and the holes that a codec or a noise gate leaves."""
    hertz = torch.arange(BINS, device=power.device) * RATE / WINDOW
    colour = _smooth(power, 8, BINS)[:, None] + _uniform(power, -1, 1) * (hertz / 1000 + 0.1).log()
    telephone = _chance(power, 0.18)
    top = torch.where(telephone, _uniform(power, 3200, 4000), _uniform(power, 4000, 20000))
    bottom = 400 * torch.where(telephone, _uniform(power, 0.3, 1), _uniform(power, 0, 1) ** 6)
    band = ((top - hertz) / _uniform(power, 8, 80)).sigmoid() * ((hertz - bottom) / 25).sigmoid()
    power = power * (colour * _uniform(power, 0, 1.3)).exp() * band
    floor = power.mean(2, keepdim=True) + power.mean((1, 2), keepdim=True) * _uniform(power, 0, 1) ** 4
    holes = (power < floor * _power(_uniform(power, -50, -25))) & _chance(power, 0.15)
    return torch.where(holes, power * 0.01, power)


def _mask(features: Tensor) -> Tensor:
    """SpecAugment, with time masks shorter than a syllable: longer ones would teach guessing."""
    clips, frames, bands = features.shape
    mels = torch.arange(bands, device=features.device)
    hidden = torch.rand(clips, 1, frames, device=features.device) < _uniform(features, 0, 0.02)
    hidden = F.max_pool1d(hidden.float(), 5, 1, 2).mT > 0
    for _ in range(2):
        hidden = hidden | ((mels - _uniform(features, 0, bands)).abs() < _uniform(features, -2, 7))
    return torch.where(hidden, features.mean((1, 2), keepdim=True), features)


def _power(decibels: Tensor) -> Tensor:
    return (decibels * math.log(10) / 10).exp()


def _uniform(batch: Tensor, low: float, high: float) -> Tensor:
    """A number for each clip of `batch`, shaped to broadcast over it."""
    return batch.new_empty(len(batch), *[1] * (batch.ndim - 1)).uniform_(low, high)


def _chance(batch: Tensor, probability: float) -> Tensor:
    return _uniform(batch, 0, 1) < probability


def _smooth(batch: Tensor, knots: int, length: int) -> Tensor:
    """A random curve for each clip, [clips, length], through normal values at `knots` even steps."""
    values = torch.randn(len(batch), 1, knots, device=batch.device)
    return F.interpolate(values, length, mode="linear", align_corners=True)[:, 0]


def _read_at(spectrum: Tensor, bins: Tensor) -> Tensor:
    """`spectrum` at fractional bins, [clips, 1, BINS]. Past the top it is read in a mirror."""
    bins = (BINS - 1.001) - (bins - (BINS - 1.001)).abs()
    below = bins.long().clamp(min=0).expand_as(spectrum)
    return torch.lerp(spectrum.gather(2, below), spectrum.gather(2, below + 1), bins.frac())
