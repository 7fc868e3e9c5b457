"""JPEG's lossy stages in floating point: color conversion, subsampling, the block DCT and quantization."""

import numpy as np

from underpaint.imaging.jpeg_image import ZIGZAG, Component, Frame, JpegImage, Scan, ScanComponent
from underpaint.imaging.jpeg_tables import load_standard_quantization_tables
from underpaint.system.concurrency import map_parallel, split_rows

ROUNDING_ERROR_SCALE = 254
DCT_BASIS = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / 2  # frequency × position
DCT_BASIS[0] /= np.sqrt(2)
RGB_TO_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32)
_BLOCK_BASIS = np.kron(DCT_BASIS, DCT_BASIS)[ZIGZAG].astype(np.float32)  # zigzag index × pixel
_LEVEL_SHIFT = 128
_GRAY_COMPONENTS = (Component(1, 1, 1, 0),)
_COLOR_COMPONENTS = (Component(1, 2, 2, 0), Component(2, 1, 1, 1), Component(3, 1, 1, 1))


def compress_samples(samples: np.ndarray, quality: int) -> JpegImage:
    """Compress height × width × (1 or 3) samples with libjpeg's defaults: baseline, 4:2:0 and its standard tables."""
    height, width, channel_count = samples.shape
    frame = Frame(width, height, _GRAY_COMPONENTS if channel_count == 1 else _COLOR_COMPONENTS)
    standard_tables = load_standard_quantization_tables(quality)
    tables = {index: standard_tables[index] for _, _, _, index in frame.components}
    blocks = np.empty((frame.block_offsets[-1], 64), np.int16)
    rounding_errors = np.empty(blocks.shape, np.int8)

    def compress_strip(mcu_rows: slice) -> None:
        strip = samples[16 * mcu_rows.start : 16 * mcu_rows.stop]
        planes = _convert_to_planes(np.pad(strip, [(0, -len(strip) % 16), (0, -width % 16), (0, 0)], "edge"))
        for index, plane in enumerate(planes):
            scale = 1 if index else 2
            rows = slice(scale * mcu_rows.start, scale * mcu_rows.stop)
            quantized = frame.select_component(blocks, index)[rows]
            exact = _transform_plane(plane, tables[min(index, 1)])[: len(quantized), : quantized.shape[1]]
            quantized[:] = np.trunc(exact + np.copysign(np.float32(0.5), exact))  # libjpeg rounds ties away from 0
            frame.select_component(rounding_errors, index)[rows] = np.rint(ROUNDING_ERROR_SCALE * (exact - quantized))

    map_parallel(compress_strip, split_rows((-(-height // 16), 16 * width), 1 << 17), "compressing")
    scan = Scan(tuple(ScanComponent(index, min(index, 1), min(index, 1)) for index in range(channel_count)))
    return JpegImage(frame, blocks, tables, (scan,), has_standard_huffman_tables=True, rounding_errors=rounding_errors)


def reconstruct_plane(image: JpegImage, component_index: int) -> np.ndarray:
    """Return a component's 8-bit samples over whole blocks. With rounding errors, those before compression."""
    blocks = image.frame.select_component(image.blocks, component_index)
    row_count, column_count, _ = blocks.shape
    basis = image.get_quantization_table(component_index).astype(np.float32)[:, None] * _BLOCK_BASIS
    plane = np.empty((row_count, 8, column_count, 8), np.uint8)

    def reconstruct_strip(rows: slice) -> None:
        coefficients = blocks[rows].astype(np.float32)
        if image.rounding_errors is not None:
            errors = image.frame.select_component(image.rounding_errors, component_index)[rows]
            coefficients += errors / np.float32(ROUNDING_ERROR_SCALE)
        samples = coefficients.reshape(-1, 64) @ basis
        samples += _LEVEL_SHIFT + 0.5
        plane[rows] = samples.clip(0, 255, out=samples).astype(np.uint8).reshape(-1, column_count, 8, 8).swapaxes(1, 2)

    map_parallel(reconstruct_strip, split_rows((row_count, 64 * column_count), 1 << 17), "measuring")
    return plane.reshape(8 * row_count, 8 * column_count)


def _convert_to_planes(samples: np.ndarray) -> list[np.ndarray]:
    """Return level-shifted Y, and Cb and Cr at half size. Each stage rounds to integers, as in libjpeg."""
    if samples.shape[2] == 1:
        return [samples[..., 0] - np.float32(_LEVEL_SHIFT)]
    height, width, _ = samples.shape
    planes = np.rint(RGB_TO_YCBCR @ samples.reshape(-1, 3).T.astype(np.float32)).reshape(3, height, width)
    row_sums = planes[1:, ::2] + planes[1:, 1::2]
    chroma = np.rint((row_sums[..., ::2] + row_sums[..., 1::2]) / 4).clip(max=_LEVEL_SHIFT - 1)
    return [planes[0] - _LEVEL_SHIFT, *chroma]


def _transform_plane(plane: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return rows × columns × 64 DCT coefficients in units of the quantization steps in `table`."""
    height, width = plane.shape
    blocks = plane.reshape(height // 8, 8, width // 8, 8).swapaxes(1, 2).reshape(-1, 64)
    eighths = np.rint(blocks @ (8 * _BLOCK_BASIS.T))  # the precision of libjpeg's integer DCT, which decides ties
    return (eighths / (8 * table).astype(np.float32)).reshape(height // 8, width // 8, 64)
