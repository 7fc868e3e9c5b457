"""Whether a cover's colour channels are so closely tied that a change to one of them alone would stand out."""

import functools

import numpy as np

from underpaint.methods.coded import hill
from underpaint.picture import Picture

_BANDS, _ROWS = 12, 8  # of the picture that are looked at
_MIN_CHROMA_PAIRS = 32  # fewer distinct pairs can all be decodable by chance
_ROUGH = 4.0  # below this residual, the co-occurrence detector finds such changes in over 70% of training photos


def betrays_changes(cover: Picture) -> bool:
    if cover.is_grey or min(cover.size) < 3:
        return False
    bands, chroma, unclipped_chroma = _sample_chroma(cover)
    if _was_jpeg(*unclipped_chroma):
        return True
    costs = np.array([hill.costs(cover.pixels[..., 1:2], rows)[1:-1, 1:-1, 0] for rows in bands])
    residuals = np.abs(np.diff(np.diff(chroma, 2, axis=2), 2, axis=3))
    return bool(residuals[:, costs <= np.quantile(costs, 1 / 3)].mean() < _ROUGH)  # in the places that HILL favours


def has_lossy_history(cover: Picture) -> bool:
    """Whether the pixels come from a lossy decoder, by the file's format or, after a lossless re-save, by chroma."""
    if cover.is_lossy_source:
        return True
    if cover.is_grey:
        return False
    u, v = _sample_chroma(cover)[2]
    return _was_jpeg(u, v, _MIN_CHROMA_PAIRS)


def _sample_chroma(cover: Picture) -> tuple[list[slice], np.ndarray, np.ndarray]:
    """Return evenly spaced bands of rows, their B − G and R − G, and those values at unclipped pixels."""
    height = len(cover.pixels)
    tops = np.unique(np.linspace(0, max(0, height - _ROWS), _BANDS).astype(int))
    bands = [slice(top, min(height, top + _ROWS)) for top in tops]
    rgb = np.array([cover.pixels[rows] for rows in bands], np.int16)
    chroma = np.stack([rgb[..., 2] - rgb[..., 1], rgb[..., 0] - rgb[..., 1]])
    return bands, chroma, chroma[:, ((rgb > 0) & (rgb < 255)).all(-1)]


def _was_jpeg(u: np.ndarray, v: np.ndarray, min_pair_count: int = 0) -> bool:
    present = np.zeros_like(_decodable())
    present[u, v] = True
    return bool(np.count_nonzero(present & _decodable()) >= max(min_pair_count, 0.8 * np.count_nonzero(present)))


@functools.cache
def _decodable() -> np.ndarray:
    """JPEG's whole-numbered Cb and Cr decode to only a quarter of the pairs of B − G and R − G."""
    cb, cr = np.ogrid[-128:128, -128:128]
    green, pairs = np.rint(-0.34414 * cb - 0.71414 * cr), np.zeros((1024, 1024), bool)
    pairs[(np.rint(1.772 * cb) - green).astype(int), (np.rint(1.402 * cr) - green).astype(int)] = True
    return pairs
