"""DCTR (Holub and Fridrich 2015): histograms of the undecimated DCT, by frequency and by phase in the block grid."""

import numpy as np

from underpaint.imaging.jpeg_dct import DCT_BASIS
from underpaint.imaging.jpeg_image import ZIGZAG, JpegImage
from underpaint.system.jit import compile_kernel

_THRESHOLD = 4
_MAX_HEIGHT = 8 * 255  # the kernel counts each phase's rows in a byte
_BASIS = DCT_BASIS.astype(np.float32)
_PHASE_MERGER = (np.minimum(np.arange(8), 8 - np.arange(8)) == np.arange(5)[:, None]).astype(np.float32)


def extract_dctr_features(image: JpegImage, quality: int) -> np.ndarray:
    """Return the luma's 8,000 features: 64 frequencies × 25 merged phases × 5 magnitudes."""
    plane = decompress_unrounded(image)
    if len(plane) > _MAX_HEIGHT:
        raise ValueError(f"height {len(plane)} exceeds {_MAX_HEIGHT}")
    height, width = plane.shape
    packed_counts = np.zeros((8, 64, width), np.uint32)
    step = np.float32(max(0.2, 8 * (2 - quality / 50)))
    _count_exceedances(plane, _BASIS, step, np.empty(width, np.float32), packed_counts)
    counts = packed_counts.view(np.uint8).reshape(8, 64, width // 8, 8 * _THRESHOLD).sum(2, dtype=np.float32)
    totals = np.outer(np.bincount(np.arange(height - 7) % 8), np.bincount(np.arange(width - 7) % 8))
    exceedances = np.einsum(
        "ar,rfct,bc->fabt", _PHASE_MERGER, counts.reshape(8, 64, 8, -1), _PHASE_MERGER, optimize=True
    )
    shares = exceedances / (_PHASE_MERGER @ totals @ _PHASE_MERGER.T)[..., None]
    return -np.diff(shares, prepend=1, append=0).astype(np.float32).ravel()


def decompress_unrounded(image: JpegImage) -> np.ndarray:
    """Return the level-shifted luma over whole blocks, neither rounded nor clipped."""
    rows, columns = image.frame.block_shapes[0]
    basis = (image.get_quantization_table(0)[:, None] * np.kron(DCT_BASIS, DCT_BASIS)[ZIGZAG]).astype(np.float32)
    samples = image.luma_blocks.astype(np.float32) @ basis
    return samples.reshape(rows, columns, 8, 8).swapaxes(1, 2).reshape(8 * rows, 8 * columns)


@compile_kernel(fastmath=True)
def _count_exceedances(
    plane: np.ndarray, basis: np.ndarray, step: np.float32, filtered: np.ndarray, packed_counts: np.ndarray
) -> None:
    """Per row phase, frequency and column, count in byte t the residuals whose quantized magnitude exceeds t.

    `filtered` is a scratch buffer of one row.
    """
    height, width = plane.shape
    for row in range(height - 7):
        for vertical in range(8):
            filtered[:] = 0
            for tap in range(8):
                weight = basis[vertical, tap] / step
                for column in range(width):
                    filtered[column] += weight * plane[row + tap, column]
            for horizontal in range(8):
                taps = basis[horizontal]
                counts = packed_counts[row % 8, 8 * vertical + horizontal]
                for column in range(np.uintp(width - 7)):
                    residual = np.float32(0)
                    for tap in range(8):
                        residual += taps[tap] * filtered[column + np.uintp(tap)]
                    magnitude = np.int32(min(abs(residual) + np.float32(0.5), np.float32(_THRESHOLD)))
                    # `magnitude` low bytes of 1, in two shifts because a shift by 32 is undefined.
                    shift = np.uint32(16 - 4 * magnitude)
                    counts[column] += np.uint32(np.uint32(0x01010101) >> shift) >> shift
