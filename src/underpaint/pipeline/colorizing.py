"""The mode of `colorize`: the cover is a gray image, and the output's chroma is predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from underpaint.colorizers.base import Colorizer, Hint
from underpaint.colorizers.reference import ReferenceColorizer
from underpaint.container.header import Method
from underpaint.errors import DoesNotFitError, Remedy, UsageError
from underpaint.imaging.jpeg import encode_jpeg
from underpaint.imaging.png import encode_png
from underpaint.imaging.raster import Raster
from underpaint.methods.colorize.capacity import MIN_SIDE
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.embedding import ColorizeEmbedder
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import Model
from underpaint.outputs import ImageFormat
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.request import StegoFile
from underpaint.pipeline.targets import CarrierTarget, RobustTarget, Target


@dataclass(frozen=True)
class ColorizeMode:
    image_format: ImageFormat | None
    max_size: int | None
    is_robust: bool
    keeps_metadata: bool
    colorizer: Colorizer
    seed: int
    saturation: float
    hints: Sequence[Hint]
    detail_model: Model
    mapping: Mapping
    gap: float

    def warm_up(self) -> None:
        self._create_embedder(None).warm_up()

    def list_formats(self, file: ImageFile) -> Sequence[ImageFormat]:
        return [self.image_format or (file.default_format if self.is_robust else ImageFormat.PNG)]

    def load_target(self, file: ImageFile, image_format: ImageFormat) -> Target:
        gray, embedder = self._load_gray(file)
        if not self.is_robust:
            return CarrierTarget(gray, PixelCarrier(gray), Method.COLORIZE, embedder)
        from underpaint.methods.robust.embedding import Domain, RobustEmbedder

        robust_embedder = RobustEmbedder(Domain.CHROMA, image_format.value, self.keeps_metadata)
        return RobustTarget(embedder.synthesize_image(gray), robust_embedder, [Remedy.USE_HIDE])

    def colorize_without_secret(self, file: ImageFile) -> StegoFile:
        gray, embedder = self._load_gray(file)
        image_format = self.image_format or file.default_format
        content = encode_plain_image(embedder.synthesize_image(gray), image_format, self.keeps_metadata)
        return StegoFile(content, Method.COLORIZE.label, gray.size, 0, True, notices=gray.notices)

    def _load_gray(self, file: ImageFile) -> tuple[Raster, ColorizeEmbedder]:
        """Return the gray image at the output's size. Its colors are predicted from the input, as in a preview."""
        original = convert_to_gray(file.raster, self.hints)
        gray = original if self.max_size is None else convert_to_gray(original.limit_side(self.max_size))
        if isinstance(self.colorizer, ReferenceColorizer):
            gray = replace(gray, notices=(*gray.notices, *self.colorizer.list_notices(gray)))
        return gray, self._create_embedder(original)

    def _create_embedder(self, original: Raster | None) -> ColorizeEmbedder:
        return ColorizeEmbedder(
            self.detail_model,
            lambda gray: (
                self.saturation
                * next(self.colorizer.predict_chroma(original or gray, [self.seed], self.hints, gray.size))
            ),
            self.mapping,
            self.gap,
        )


def convert_to_gray(raster: Raster, hints: Sequence[Hint] = ()) -> Raster:
    """Return the input of colorization, after checking its size and that every hint lies inside it."""
    width, height = raster.size
    if min(width, height) < MIN_SIDE:
        raise DoesNotFitError("this image is too small to colorize", "8×8 works without a secret, and 105×105 with one")
    for hint in hints:
        if not (0 <= hint.x < width and 0 <= hint.y < height):
            raise UsageError(
                f"the hint at {hint.x},{hint.y} lies outside the {width}×{height} image",
                "count pixels from the top left corner, starting at 0",
            )
    return raster.to_gray()


def encode_plain_image(raster: Raster, image_format: ImageFormat, keep_metadata: bool = False) -> bytes:
    """Encode an image that holds no secret."""
    if image_format is ImageFormat.PNG:
        return encode_png(raster, keep_metadata)
    if raster.alpha is not None and raster.alpha.min() < 255:
        raise UsageError("the image has transparency, which a JPEG file cannot hold", "", Remedy.USE_PNG)
    return encode_jpeg(raster, keep_metadata=keep_metadata)
