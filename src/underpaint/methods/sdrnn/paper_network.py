"""The SDRNN paper's network at run time: keyed patch permutations around two exported graphs."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from underpaint.errors import FileError
from underpaint.imaging.raster import Raster
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.models.store import Model
from underpaint.system.concurrency import map_parallel

PATCH_SIZE = 16  # side of the patches that a key permutes, in pixels

# Stored data: the names of the ONNX files and of their inputs, the keys of model.json, and a keystream's purpose.
CONCEAL_GRAPH = "conceal"
REVEAL_GRAPH = "reveal"
COVER_INPUT = "cover"
SECRETS_INPUT = "secrets"
STEGO_INPUT = "stego"
SECRET_COUNT_KEY = "secrets"
TILE_SIZE_KEY = "tile"
_PERMUTATION_PURPOSE = "patches {secret_index}"


def is_paper_model(model: Model) -> bool:
    return CONCEAL_GRAPH in model.graphs


def count_patches(size: tuple[int, int]) -> int:
    """Return the number of patches that cover an image of `size`, partial ones included."""
    return -(-size[0] // PATCH_SIZE) * -(-size[1] // PATCH_SIZE)


@dataclass(frozen=True)
class PatchLayout:
    """The cover's whole, fully visible patches. Each holds one patch of every secret."""

    is_slot: np.ndarray  # rows × columns of whole patches

    @classmethod
    def from_cover(cls, cover: Raster) -> Self:
        is_visible = np.ones(cover.pixels.shape[:2], bool) if cover.alpha is None else cover.alpha > 0
        return cls(view_patches(is_visible[..., None]).all((2, 3, 4)))

    @property
    def slot_count(self) -> int:
        return int(self.is_slot.sum())

    def scatter_patches(self, secret: np.ndarray, key: ShuffleKey) -> np.ndarray:
        """Apply §3.5's key module: return a plane with the patches of the RGB image `secret` in their slots."""
        padding = [(0, -secret.shape[0] % PATCH_SIZE), (0, -secret.shape[1] % PATCH_SIZE), (0, 0)]
        patches = view_patches(np.pad(secret, padding, "edge")).reshape(-1, PATCH_SIZE, PATCH_SIZE, 3)
        slots, signs = self._derive_permutation(key, len(patches))
        plane = np.zeros((*np.multiply(self.is_slot.shape, PATCH_SIZE), 3), np.float32)
        view_patches(plane)[slots] = (patches / np.float32(255) - 0.5) * signs
        return plane

    def gather_patches(self, plane: np.ndarray, size: tuple[int, int], key: ShuffleKey) -> np.ndarray:
        """Invert `scatter_patches` for a secret of `size`. The samples are neither rounded nor clipped."""
        slots, signs = self._derive_permutation(key, count_patches(size))
        width, height = size
        secret = np.empty((height + -height % PATCH_SIZE, width + -width % PATCH_SIZE, 3), np.float32)
        patches = view_patches(secret)
        patches[:] = (255 * (view_patches(plane)[slots] * signs + 0.5)).reshape(patches.shape)
        return secret[:height, :width]

    def _derive_permutation(self, key: ShuffleKey, patch_count: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """Return the slot (row and column indices) and the sign of each of a secret's patches."""
        purpose = _PERMUTATION_PURPOSE.format(secret_index=key.secret_index)
        words = np.frombuffer(key.key_schedule.generate_keystream(purpose, 8 * self.slot_count), "<u8")
        order = np.argsort(words >> 1, kind="stable")[:patch_count]
        signs = 1 - 2 * (words[order] & 1).astype(np.float32)
        return tuple(indices[order] for indices in self.is_slot.nonzero()), signs[:, None, None, None]


@dataclass(frozen=True)
class PaperNetwork:
    model: Model
    secret_count: int
    tile_size: int  # the training crop, because group norm and attention pool over a whole input

    @classmethod
    def from_model(cls, model: Model) -> Self:
        match model.settings.get(SECRET_COUNT_KEY), model.settings.get(TILE_SIZE_KEY):
            case int(secret_count), int(tile_size) if min(secret_count, tile_size) > 0 and tile_size % PATCH_SIZE == 0:
                return cls(model, secret_count, tile_size)
        raise FileError(f"{model.directory} has invalid settings", "restore its model.json", path=model.directory)

    def conceal_planes(self, cover: np.ndarray, planes: Sequence[np.ndarray], layout: PatchLayout) -> np.ndarray:
        """Eq. 1: return the unrounded stego of the RGB image `cover`, which is changed in the slots only."""
        # Eq. 15 averages as many copies as in training, so an unused one carries a constant image.
        secrets = np.dstack([*planes, *[np.zeros_like(planes[0])] * (self.secret_count - len(planes))])
        output = self._run_tiles(CONCEAL_GRAPH, {COVER_INPUT: _normalize_samples(cover), SECRETS_INPUT: secrets})
        stego = cover.astype(np.float32)
        view_patches(stego)[layout.is_slot] = 255 * (view_patches(output)[layout.is_slot] + 0.5)
        return stego

    def reveal_planes(self, stego: np.ndarray) -> list[np.ndarray]:
        """Eq. 2 with z = 0, the Gaussian's mode: return every secret's plane."""
        return np.dsplit(self._run_tiles(REVEAL_GRAPH, {STEGO_INPUT: _normalize_samples(stego)}), self.secret_count)

    def _run_tiles(self, graph_name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        """Run a graph tile by tile on `inputs`, which like the output are height × width × channels."""
        rows, columns = (range(0, length, self.tile_size) for length in next(iter(inputs.values())).shape[:2])

        def run_tile(corner: tuple[int, int]) -> np.ndarray:
            window = tuple(slice(start, start + self.tile_size) for start in corner)
            tiles = {name: array[window].transpose(2, 0, 1)[None].copy() for name, array in inputs.items()}
            return self.model.run_graph(graph_name, tiles, thread_count=1)[0][0]

        outputs = map_parallel(run_tile, list(itertools.product(rows, columns)), "running the network")
        grid = [list(row) for row in itertools.batched(outputs, len(columns), strict=True)]
        return np.nan_to_num(np.block(grid).transpose(1, 2, 0))


def view_patches(image: np.ndarray) -> np.ndarray:
    """Return a view of the whole patches of `image`: rows × columns × height × width × channels."""
    row_count, column_count = (length // PATCH_SIZE for length in image.shape[:2])
    whole = image[: row_count * PATCH_SIZE, : column_count * PATCH_SIZE]
    return whole.reshape(row_count, PATCH_SIZE, column_count, PATCH_SIZE, image.shape[2], copy=False).swapaxes(1, 2)


def _normalize_samples(rgb: np.ndarray) -> np.ndarray:
    """Return the whole patches of `rgb`, scaled to −0.5..0.5."""
    height, width = (length - length % PATCH_SIZE for length in rgb.shape[:2])
    return (rgb[:height, :width] / np.float32(255) - 0.5).astype(np.float32)
