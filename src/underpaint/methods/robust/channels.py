"""Simulations of what chat apps and social sites do to an image. No real service is involved."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter, ImageOps

type Channel = Callable[[Image.Image], Image.Image]

# mozjpeg's default table (Nicolas Robidoux's) at quality 50, for luma and chroma alike, in row-major order.
_MOZJPEG_TABLE = np.array(
    [
        [16, 16, 16, 18, 25, 37, 56, 85],
        [16, 17, 20, 27, 34, 40, 53, 75],
        [16, 20, 24, 31, 43, 62, 91, 135],
        [18, 27, 31, 40, 53, 74, 106, 156],
        [25, 34, 43, 53, 69, 94, 131, 189],
        [37, 40, 62, 74, 94, 124, 169, 238],
        [56, 53, 91, 106, 131, 169, 226, 311],
        [85, 75, 135, 156, 189, 238, 311, 418],
    ]
)
_SCREENSHOT_BORDER_COLOR = "#202428"


def limit_side(image: Image.Image, max_side: int) -> Image.Image:
    """Downscale so that the longer side is at most `max_side`. No service enlarges an image."""
    return image.resize(fit_size(image, max_side), Image.Resampling.LANCZOS)


def compress_jpeg(image: Image.Image, quality: int) -> Image.Image:
    return _recompress_image(image, "JPEG", quality=quality, subsampling="4:2:0")


def compress_mozjpeg(image: Image.Image, quality: int) -> Image.Image:
    """Use mozjpeg's tables at a `quality` of 50 or more. Its trellis quantization is not simulated."""
    table = np.clip((_MOZJPEG_TABLE * (200 - 2 * quality) + 50) // 100, 1, 255).ravel().tolist()
    return _recompress_image(image, "JPEG", qtables=[table, table], subsampling="4:2:0")


def simulate_whatsapp(image: Image.Image) -> Image.Image:
    return compress_mozjpeg(limit_side(image, 1600), 80)


def simulate_signal(image: Image.Image) -> Image.Image:
    """An affine transform interpolates bilinearly without antialiasing, as Android's bitmap scaling does."""
    width, height = fit_size(image, 1600)
    matrix = (image.width / width, 0, 0, 0, image.height / height, 0)
    return compress_jpeg(
        image.transform((width, height), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR), 70
    )


def simulate_telegram(image: Image.Image) -> Image.Image:
    return compress_jpeg(compress_mozjpeg(limit_side(image, 1280), 72), 87)


def simulate_instagram(image: Image.Image) -> Image.Image:
    return compress_jpeg(limit_side(image, 1080).filter(ImageFilter.UnsharpMask(1, 50, 0)), 75)


def simulate_facebook(image: Image.Image) -> Image.Image:
    return compress_jpeg(limit_side(image, 2048), 71)


def simulate_forwarding(image: Image.Image) -> Image.Image:
    return simulate_instagram(simulate_telegram(image))


def simulate_small_jpeg(image: Image.Image) -> Image.Image:
    return compress_jpeg(limit_side(image, 800), 70)


def simulate_harsh_jpeg(image: Image.Image) -> Image.Image:
    return compress_jpeg(limit_side(image, 1080), 50)


def simulate_webp(image: Image.Image) -> Image.Image:
    return _recompress_image(limit_side(image, 1080), "WEBP", quality=75)


def simulate_screenshot(image: Image.Image) -> Image.Image:
    return ImageOps.expand(limit_side(image, 1170).convert("RGB"), (24, 310, 40, 452), _SCREENSHOT_BORDER_COLOR)


def simulate_thumbnail(image: Image.Image) -> Image.Image:
    return compress_jpeg(limit_side(image, 640), 75)


JPEG_CHANNELS: dict[str, Channel] = {
    "WhatsApp": simulate_whatsapp,
    "Signal": simulate_signal,
    "Telegram": simulate_telegram,
    "Instagram": simulate_instagram,
    "Facebook": simulate_facebook,
    "forwarded": simulate_forwarding,
    "small": simulate_small_jpeg,
    "harsh": simulate_harsh_jpeg,
}
NOTE_CHANNELS: dict[str, Channel] = {
    "WebP": simulate_webp,
    "screenshot": simulate_screenshot,
    "thumbnail": simulate_thumbnail,
}
CHANNELS = JPEG_CHANNELS | NOTE_CHANNELS


def fit_size(image: Image.Image, max_side: int) -> tuple[int, int]:
    scale = min(1, max_side / max(image.size))
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _recompress_image(image: Image.Image, format: str, **options: object) -> Image.Image:
    image.save(buffer := io.BytesIO(), format, **options)
    buffer.seek(0)
    return Image.open(buffer, formats=[format]).convert(image.mode)
