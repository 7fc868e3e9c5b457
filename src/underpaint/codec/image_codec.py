"""Encode and decode an image: principal color axes, a wavelet transform, quantization and entropy coding."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from underpaint.codec import wavelet
from underpaint.codec.entropy_coder import MAX_FIRST_LEVEL, SubbandCoder
from underpaint.codec.quantizer import quantize_subband
from underpaint.codec.subbands import iterate_subbands
from underpaint.errors import DamagedError
from underpaint.imaging.metrics import convert_mse_to_psnr
from underpaint.imaging.raster import MAX_PIXELS, Raster
from underpaint.system.concurrency import map_parallel, split_rows

MIN_STEP = 0.12  # at this quantizer step, nearly every sample decodes exactly
MAX_STEP = 1e6
_HEADER = struct.Struct(">IIBIf9h")  # width, height, channel count, compressed alpha length, step, color axes
_AXIS_SCALE = 1 << 14
_ROUNDING_MSE = 0.05  # allows for rounding the decoded samples to integers


@dataclass(frozen=True)
class Encoding:
    length: int  # bytes
    step: float
    psnr: float  # estimated in the wavelet domain
    content: bytes  # truncated if the coded subbands exceed `max_bytes`


class ImageEncoder:
    """Transforms `raster` once, so that a rate search can encode it at several steps."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self.sample_count = raster.pixels.size
        self._axes = _compute_color_axes(raster.pixels)
        self._compressed_alpha = b"" if raster.alpha is None else zlib.compress(raster.alpha.tobytes())
        self._coefficients = _transform_pixels(raster.pixels, self._axes)
        # A large image's first coefficient sums so many pixels that a finer step would overflow its code.
        self.min_step = max(MIN_STEP, float(np.abs(self._coefficients[:, 0, 0]).max()) / MAX_FIRST_LEVEL)

    def encode_at_step(self, step: float, max_bytes: int) -> Encoding:
        step = float(np.float32(step))  # as the header stores it
        stream = np.zeros(max_bytes, np.uint8)
        coder = SubbandCoder(stream, is_encoding=True)
        squared_error = 0.0
        for subband in iterate_subbands(self._coefficients.shape):
            squared_error += quantize_subband(self._coefficients[subband.region], step, subband.indices)
            coder.code_subband(subband.indices, subband.reference_activity, subband.channel)
        channel_count = len(self._coefficients)
        header = _HEADER.pack(*self.raster.size, channel_count, len(self._compressed_alpha), step, *self._axes)
        prefix = header + self._compressed_alpha
        psnr = convert_mse_to_psnr(squared_error / (self.raster.visible_area * channel_count or 1) + _ROUNDING_MSE)
        return Encoding(len(prefix) + coder.byte_count, step, psnr, prefix + stream[: coder.byte_count].tobytes())


def decode_image(content: bytes) -> Raster:
    """Decode `Encoding.content`. Raises DamagedError if it is malformed or truncated."""
    try:
        width, height, channel_count, alpha_length, step, *axes = _HEADER.unpack_from(content)
        if channel_count not in (1, 3) or not 0 < width * height <= MAX_PIXELS or not 0 < step <= 2 * MAX_STEP:
            raise DamagedError
        stream_offset = _HEADER.size + alpha_length
        alpha = _decompress_alpha(content[_HEADER.size : stream_offset], height, width) if alpha_length else None
    except (struct.error, zlib.error, ValueError) as error:
        raise DamagedError from error
    coefficients = _decode_coefficients(content[stream_offset:], (channel_count, height, width), step)
    pixels = _reconstruct_pixels(coefficients, np.array(axes))
    return Raster(pixels, alpha).with_pixels(pixels)  # with_pixels zeroes what is fully transparent


def _decompress_alpha(compressed_alpha: bytes, height: int, width: int) -> np.ndarray:
    samples = zlib.decompressobj().decompress(compressed_alpha, height * width)
    return np.frombuffer(samples, np.uint8).reshape(height, width)


def _decode_coefficients(stream: bytes, shape: tuple[int, int, int], step: float) -> np.ndarray:
    # A writable copy has the type of the encoder's stream, so one compiled kernel serves both.
    coder = SubbandCoder(np.frombuffer(bytearray(stream), np.uint8), is_encoding=False)
    coefficients = np.empty(shape, np.float32)
    for subband in iterate_subbands(shape):
        coder.code_subband(subband.indices, subband.reference_activity, subband.channel)
        if coder.byte_count > len(stream):
            raise DamagedError
        np.multiply(subband.indices, step, out=coefficients[subband.region], dtype=np.float32)
    return coefficients


def _compute_color_axes(pixels: np.ndarray) -> np.ndarray:
    """Return the rows of an orthonormal 3 × 3 matrix, flattened, in units of 1 / _AXIS_SCALE."""
    height, width, channel_count = pixels.shape
    axes = np.eye(3)
    if channel_count == 3 and width > 1:
        # Most bytes code high frequencies, so these are the principal axes of the differences between neighbors.
        differences = np.diff(pixels[:: max(1, height // 256)].astype(np.float32), axis=1).reshape(-1, 3)
        axes = np.linalg.eigh(differences.T @ differences)[1].T[::-1]
    return np.rint(axes * _AXIS_SCALE).astype(int).reshape(-1)


def _build_color_matrix(axes: np.ndarray, channel_count: int) -> np.ndarray:
    return (axes.reshape(3, 3)[:channel_count, :channel_count] / _AXIS_SCALE).astype(np.float32)


def _transform_pixels(pixels: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return wavelet coefficients as channels × height × width."""
    height, width, channel_count = pixels.shape
    matrix = _build_color_matrix(axes, channel_count)
    planes = np.empty((channel_count, height, width), np.float32)
    for rows in split_rows(pixels.shape, 1 << 15):
        samples = pixels[rows].reshape(-1, channel_count).astype(np.float32)
        samples -= 128
        planes[:, rows] = (matrix @ samples.T).reshape(channel_count, -1, width)
    map_parallel(wavelet.analyze_plane, list(planes), "measuring")
    return planes


def _reconstruct_pixels(planes: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Invert `_transform_pixels`, overwriting `planes`."""
    channel_count, height, width = planes.shape
    map_parallel(wavelet.synthesize_plane, list(planes), "decompressing")
    matrix = _build_color_matrix(axes, channel_count)
    pixels = np.empty((height, width, channel_count), np.uint8)
    for rows in split_rows(pixels.shape):
        pixels[rows] = np.rint(planes[:, rows].transpose(1, 2, 0) @ matrix + 128).clip(0, 255)
    return pixels
