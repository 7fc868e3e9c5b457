"""`capacity`."""

from underpaint.api import arguments
from underpaint.api.arguments import Image
from underpaint.imaging.jpeg import MAX_SIDE as MAX_JPEG_SIDE
from underpaint.methods.base import BodyCapacity
from underpaint.methods.coded import capacity as coded_capacity
from underpaint.methods.colorize import capacity as colorize_capacity
from underpaint.methods.jpeg import capacity as jpeg_capacity
from underpaint.methods.robust import capacity as robust_capacity
from underpaint.methods.robust.spectrum import Domain
from underpaint.outputs import ImageFormat
from underpaint.pipeline.image_file import open_image_file
from underpaint.pipeline.payloads import convert_to_secret_bytes
from underpaint.results import Capacity
from underpaint.system.blas import limit_blas_threads
from underpaint.system.concurrency import run_in_background


@limit_blas_threads()
def capacity(picture: Image, *, psnr: float | None = None, max_size: int | None = None) -> Capacity:
    """Return how many bytes each mode takes, with the cover at `psnr` dB and scaled to `max_size`."""
    psnr = arguments.resolve_psnr(psnr)
    arguments.check_max_size(max_size)
    file = open_image_file(picture)
    raster = file.load_scaled_raster(max_size)

    def measure_jpeg() -> BodyCapacity:
        if max(raster.size) > MAX_JPEG_SIDE:
            return BodyCapacity(0)
        return jpeg_capacity.compute_body_capacity(file.load_jpeg_cover(max_size), psnr)

    with run_in_background(measure_jpeg) as jpeg_result:
        png = coded_capacity.compute_body_capacity(raster, psnr)
        gray = raster.to_gray()
        colorize_bytes = colorize_capacity.compute_body_capacity(gray)
        robust_bytes = robust_capacity.compute_body_capacity(raster, Domain.LUMA)
        robust_colorize_bytes = robust_capacity.compute_body_capacity(gray, Domain.CHROMA)
    jpeg = jpeg_result.result()
    return Capacity(
        *raster.size,
        hide=convert_to_secret_bytes(png.max_bytes),
        jpeg=convert_to_secret_bytes(jpeg.max_bytes),
        robust=convert_to_secret_bytes(robust_bytes),
        colorize=convert_to_secret_bytes(colorize_bytes),
        robust_colorize=convert_to_secret_bytes(robust_colorize_bytes),
        format=file.default_format.value,
        discreet=convert_to_secret_bytes((jpeg if file.default_format is ImageFormat.JPEG else png).discreet_bytes),
        discreet_png=convert_to_secret_bytes(png.discreet_bytes),
        discreet_jpeg=convert_to_secret_bytes(jpeg.discreet_bytes),
        psnr=psnr if png.max_bytes else None,
    )
