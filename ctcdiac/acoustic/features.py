"""Whisper's log-mel features, in steps that training can augment between."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

RATE, WINDOW, HOP = 16_000, 400, 160
PEAK = 1.35  # where Whisper's features peak for speech at a usual level


def features(samples: Tensor, mels: int = 80, valid: Tensor | None = None) -> Tensor:
    """[clips, samples] -> [clips, ceil(samples / HOP), mels]. Only the `valid` frames count towards a clip's peak."""
    return log_mel(masked(power_spectrum(windows(samples)[:, :-1:HOP]), valid), mels)


def masked(frames: Tensor, valid: Tensor | None) -> Tensor:
    """[clips, frames, width], with zeros where `valid` [clips, frames] is False: just what lies past a clip alone."""
    return frames if valid is None else frames * valid[..., None]


def windows(samples: Tensor) -> Tensor:
    """A view of the window that is centred on each sample."""
    return F.pad(samples, (WINDOW // 2, WINDOW // 2)).unfold(-1, WINDOW, 1)


def power_spectrum(windows: Tensor) -> Tensor:
    spectrum = torch.fft.rfft(windows * torch.hann_window(WINDOW, dtype=windows.dtype, device=windows.device))
    return spectrum.real.square() + spectrum.imag.square()


def log_mel(power: Tensor, mels: int, headroom: Tensor | float = 0) -> Tensor:
    """The top 80 dB below each clip's peak, so that the level does not matter. `headroom` raises the peak, in bels."""
    level = (power @ _filters(mels, power.device)).clamp(min=1e-14).log10()
    peak = level.amax((1, 2), keepdim=True).clamp(min=-6) + headroom  # digital silence stays silent
    return (level - peak).clamp(min=-8) / 4 + PEAK


@cache
def _filters(count: int, device: torch.device) -> Tensor:
    """Slaney's triangles: evenly spaced up to 1 kHz (15 mel), and logarithmically above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [
        np.interp(hertz, (low, middle, high), (0, 2 / (high - low), 0))
        for low, middle, high in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    return torch.tensor(np.stack(triangles, axis=1), dtype=torch.float32, device=device)
