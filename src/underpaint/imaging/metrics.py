"""Peak signal-to-noise ratio between 8-bit images."""

import math

import numpy as np

from underpaint.imaging.raster import Raster
from underpaint.system.concurrency import iterate_parallel, split_rows

MAX_PSNR = 100.0  # dB; reported for identical images, because JSON has no infinity


def compute_psnr(original: Raster, copy: Raster) -> float:
    """Return the PSNR in dB over all RGB samples that are visible in `original`."""

    def sum_squared_errors(rows: slice) -> int:
        difference = np.subtract(original.pixels[rows], copy.pixels[rows], dtype=np.int16)
        return int(np.square(difference, out=difference).view(np.uint16).sum(dtype=np.uint64))

    sample_count = original.visible_area * max(original.pixels.shape[2], copy.pixels.shape[2])
    squared_error = sum(iterate_parallel(sum_squared_errors, split_rows(original.pixels.shape)))
    return convert_mse_to_psnr(squared_error / max(1, sample_count))


def convert_mse_to_psnr(mse: float) -> float:
    return min(MAX_PSNR, 10 * math.log10(255**2 / mse)) if mse else MAX_PSNR


def convert_psnr_to_mse(psnr: float) -> float:
    return 255**2 / 10 ** (psnr / 10)
