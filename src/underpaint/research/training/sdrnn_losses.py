"""The SDRNN paper's three losses, and the 8-bit quantization that both presets train through."""

import torch
from torch import Tensor
from torch.nn import functional as F

from underpaint.research.networks.flow import apply_dwt

_PRETRAINING_FRACTION = 0.25  # of a run, during which the low-frequency loss is off


def compute_total_loss(cover: Tensor, stego: Tensor, revealing_loss: Tensor, lowpass_weight: Tensor) -> Tensor:
    """Eq. 19: 10 · consistency (eq. 16) + revealing (eq. 17) + `lowpass_weight` · low frequency (eq. 18)."""
    lowpass_loss = F.mse_loss(apply_dwt(stego)[:, :3], apply_dwt(cover)[:, :3])
    return 10 * F.mse_loss(stego, cover) + revealing_loss + lowpass_weight * lowpass_loss


def get_lowpass_weight(progress_fraction: float) -> Tensor:
    """Return §4.4's λ_f: 0 during pretraining, then 10."""
    return torch.tensor(10.0 * (progress_fraction >= _PRETRAINING_FRACTION))


def quantize_samples(samples: Tensor) -> Tensor:
    """Round and clip `samples` to 0..255 as an 8-bit file does, with a straight-through gradient."""
    return samples + (samples.round().clamp(0, 255) - samples).detach()


def compute_mean_psnr(mse: Tensor) -> Tensor:
    """Return the mean PSNR of a batch from each image's `mse`. Unlike `convert_mse_to_psnr`, it stays on the device."""
    return 10 * (255**2 / mse.clamp(min=1e-4)).log10().mean()
