"""Copy between a tile's components and a signal, which stores the selected ones block by block."""

import numpy as np

from underpaint.methods.sdrnn.spectrum import COMPONENT_COUNT
from underpaint.system.jit import compile_kernel

_BATCH_SIZE = 16  # blocks whose components share a cache line


class Selection:
    """The components that a mask of classes × components selects, with the gain that each gets when it is copied."""

    def __init__(self, is_selected: np.ndarray, gains: np.ndarray | float = 1.0) -> None:
        self._counts = is_selected.sum(1)
        self._indices = np.argsort(~is_selected, 1, stable=True).astype(np.uint8)  # the selected ones first
        self._gains = np.take_along_axis(np.broadcast_to(gains, is_selected.shape), self._indices, 1).astype(np.float32)

    def gather_values(self, classes: np.ndarray, components: np.ndarray) -> np.ndarray:
        values = np.empty(self._counts[classes].sum(), np.float32)
        self._copy_values(classes, components, values, is_gathering=True)
        return values

    def scatter_values(self, classes: np.ndarray, values: np.ndarray, components: np.ndarray) -> None:
        """Overwrite the selected ones of the contiguous `components`."""
        if len(values) != (count := self._counts[classes].sum()):
            raise ValueError(f"{len(values)} values for {count} selected components")
        self._copy_values(classes, components, values.astype(np.float32, copy=False), is_gathering=False)

    def _copy_values(self, classes: np.ndarray, components: np.ndarray, values: np.ndarray, is_gathering: bool) -> None:
        columns = components.reshape((COMPONENT_COUNT, classes.size), copy=None if is_gathering else False)
        batch = np.empty((COMPONENT_COUNT, _BATCH_SIZE), np.float32)
        _copy_selected(
            self._counts, self._indices, self._gains, classes.flatten(), columns, batch, values, is_gathering
        )


def expand_table(table: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return float32 components × rows × columns from a table of classes × components."""
    if classes.max() >= len(table):
        raise IndexError(f"class {classes.max()} exceeds the table of {len(table)} classes")
    expanded = np.empty((table.shape[1], classes.size), np.float32)
    _look_up_classes(table.T.astype(np.float32, order="C"), classes.flatten(), expanded)
    return expanded.reshape(-1, *classes.shape)


@compile_kernel()
def _look_up_classes(table: np.ndarray, classes: np.ndarray, expanded: np.ndarray) -> None:
    for component in range(len(table)):
        for block in range(len(classes)):
            expanded[component, block] = table[component, classes[block]]


@compile_kernel()
def _copy_selected(
    counts: np.ndarray,
    indices: np.ndarray,
    gains: np.ndarray,
    classes: np.ndarray,
    components: np.ndarray,
    batch: np.ndarray,
    values: np.ndarray,
    is_gathering: bool,
) -> None:
    """A block's components lie 4096 bytes apart and would evict each other, so they are copied through `batch`."""
    offset = np.uintp(0)
    for first_block in range(0, len(classes), _BATCH_SIZE):
        start = np.uintp(first_block)
        block_count = np.uintp(min(_BATCH_SIZE, len(classes) - first_block))
        for component in range(COMPONENT_COUNT):
            for block in range(block_count):
                batch[component, block] = components[component, start + block]
        for block in range(block_count):
            class_index = classes[start + block]
            count = np.uintp(counts[class_index])
            if is_gathering:
                for rank in range(count):
                    values[offset + rank] = batch[indices[class_index, rank], block] * gains[class_index, rank]
            else:
                for rank in range(count):
                    batch[indices[class_index, rank], block] = values[offset + rank] * gains[class_index, rank]
            offset += count
        if not is_gathering:
            for component in range(COMPONENT_COUNT):
                for block in range(block_count):
                    components[component, start + block] = batch[component, block]
