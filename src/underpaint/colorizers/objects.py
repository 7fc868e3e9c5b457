"""Segment objects by the similarity of their features, and recolor them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

type Point = tuple[int, int]  # row and column

# Cosines with the object's mean feature, at which its mask is 0 and 1.
_OBJECT_COSINE_RANGE = (0.3, 0.46)
_SURFACE_COSINE_RANGE = (0.25, 0.4)
_MEMBER_COSINE = 0.4  # above it, a cell counts toward that mean
_COLOR_FEATURE_WEIGHT = 0.3
_LUMA_SCALE = 110.0
_QUERY_SCALES = (20.0, 3.0)  # of luma and of distance, for the pixels that stand for a point
_EDGE_SCALE = 14.0  # the luma difference at which a neighbor's weight falls to 1/e
_EDGE_RADIUS = 3
_FLAT_LUMA_RANGE = (7.0, 12.0)  # spans of 3×3 pixels, from a plain surface to an edge


class Fill(NamedTuple):
    chroma: np.ndarray  # height × width × 2
    mask: np.ndarray  # height × width × 1, in 0..1


class ObjectSegmenter:
    """Features are channels × rows × columns. Masks and chroma are at the resolution of `luma`, a multiple of that.

    The backbone's features tell objects apart, but drift across a plain surface. The colorizer's own are constant on
    it, but merge objects that tend to share a color.
    """

    def __init__(self, backbone_features: np.ndarray, color_features: np.ndarray, luma: np.ndarray) -> None:
        self._luma = luma.astype(np.float32)
        self._grid_shape = backbone_features.shape[1:]
        self._surface_cosines = _compute_cosines(color_features, centering=0.5)
        backbone_cosines = _compute_cosines(backbone_features, centering=0.75)
        self._object_cosines = backbone_cosines + _COLOR_FEATURE_WEIGHT * (self._surface_cosines - backbone_cosines)
        differences = _list_neighbors(self._luma, _EDGE_RADIUS) - self._luma[..., None, None]
        weights = np.exp(-np.square(differences / _EDGE_SCALE))
        self._neighbor_weights = weights / weights.sum((2, 3), keepdims=True)
        self._flatness = np.interp(np.ptp(_list_neighbors(self._luma, 1), (2, 3)), _FLAT_LUMA_RANGE, (1, 0))

    def compute_mask(self, point: Point) -> np.ndarray:
        """Return the object at `point` as a soft mask in 0..1."""
        has_similar_luma = np.exp(-(((self._luma - self._luma[point]) / _LUMA_SCALE) ** 4))
        core = np.interp(self._compute_similarity(self._object_cosines, point), _OBJECT_COSINE_RANGE, (0, 1))
        surface = np.interp(self._compute_similarity(self._surface_cosines, point), _SURFACE_COSINE_RANGE, (0, 1))
        # No object ends within a plain surface, so the mask continues up to the next edge. The dilation restores the
        # pixels beside that edge, which are not flat.
        plain_region = _list_neighbors(_keep_connected(surface * self._flatness, point), 1).max((2, 3))
        return np.maximum(_keep_connected(core * has_similar_luma, point), plain_region * has_similar_luma)

    def compute_fill(self, points: Sequence[Point], colors: np.ndarray) -> Fill:
        """Give the objects at `points` the chroma `colors`. Within a shared object, the nearer point prevails."""
        masks = np.stack([self.compute_mask(point) for point in points], 2)
        rows, columns = np.indices(self._luma.shape)[..., None]
        point_rows, point_columns = np.transpose(points)
        weights = masks**2 / np.sqrt(np.square(rows - point_rows) + np.square(columns - point_columns) + 4) + 1e-20
        return Fill(weights @ colors / weights.sum(2, keepdims=True), masks.max(2, keepdims=True))

    def _compute_similarity(self, cosines: np.ndarray, point: Point) -> np.ndarray:
        """Return the cosine between each pixel's feature and the mean feature of the object at `point`."""
        # A point near an outline lies in a cell of two objects, so nearby pixels of its luma select the cells.
        luma_scale, distance_scale = _QUERY_SCALES
        squared_distances = np.square(np.indices(self._luma.shape).T - point).sum(2).T
        query = np.exp(
            -np.square((self._luma - self._luma[point]) / luma_scale) - squared_distances / distance_scale**2
        )
        row_count, column_count = self._grid_shape
        cell_weights = query.reshape(row_count, len(query) // row_count, column_count, -1).sum((1, 3)).ravel()
        # A few cells resemble only their part of an object. The mean of the similar cells resembles all of it.
        member_weights = (_compare_with_mean(cosines, cell_weights) - _MEMBER_COSINE).clip(0, 0.2)
        similarity = _compare_with_mean(cosines, member_weights).reshape(self._grid_shape)
        plane = Image.fromarray(similarity.astype(np.float32)).resize(self._luma.shape[::-1], Image.Resampling.BILINEAR)
        return np.einsum("rcij,rcij->rc", _list_neighbors(np.asarray(plane), _EDGE_RADIUS), self._neighbor_weights)


def _compute_cosines(features: np.ndarray, centering: float) -> np.ndarray:
    """Return cells × cells. Subtracting all of the mean feature would erase an object that fills most of the image."""
    centered = (features - centering * features.mean((1, 2), keepdims=True)).reshape(len(features), -1)
    unit_vectors = centered / np.linalg.norm(centered, axis=0).clip(min=1e-6)
    return unit_vectors.T @ unit_vectors


def _compare_with_mean(cosines: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each cell's cosine with the weighted mean of all cells' unit vectors."""
    products = cosines @ weights
    return products / max(products @ weights, 1e-12) ** 0.5


def _list_neighbors(plane: np.ndarray, radius: int) -> np.ndarray:
    return sliding_window_view(np.pad(plane, radius, "edge"), (2 * radius + 1,) * 2)


def _keep_connected(mask: np.ndarray, point: Point) -> np.ndarray:
    """Grayscale reconstruction: limit each value to the lowest on the best path from `point`."""
    reached = np.zeros_like(mask)
    mask = mask.copy()
    reached[point] = mask[point] = 1
    while True:
        padded = np.pad(reached, 1)
        vertical = np.maximum(np.maximum(padded[:-2], padded[2:]), padded[1:-1])
        grown = np.minimum(mask, np.maximum(np.maximum(vertical[:, :-2], vertical[:, 2:]), vertical[:, 1:-1]))
        if np.array_equal(grown, reached):
            return reached
        reached = grown
