"""A mode holds a command's options, and turns an image file into a target. Methods are imported on demand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from underpaint.container.header import Method
from underpaint.errors import Remedy
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.outputs import ImageFormat
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.targets import CarrierTarget, RobustTarget, Target

_PNG_REMEDIES = (Remedy.SPLIT_OVER_COVERS,)
_JPEG_REMEDIES = (Remedy.USE_PNG, Remedy.SPLIT_OVER_COVERS)
_ROBUST_REMEDIES = (Remedy.FIT_IMAGES, Remedy.SPLIT_OVER_COVERS)


class Mode(Protocol):
    def warm_up(self) -> None:
        """Load compiled kernels or a runtime, while the cover is being decoded."""

    def list_formats(self, file: ImageFile) -> Sequence[ImageFormat]:
        """Return the output formats in order of preference. The first that holds the payload is used."""

    def load_target(self, file: ImageFile, image_format: ImageFormat) -> Target: ...


@dataclass(frozen=True)
class ExactMode:
    """`hide` for an image that travels as a file."""

    image_format: ImageFormat | None
    max_size: int | None
    psnr: float

    def warm_up(self) -> None:
        from underpaint.coding import viterbi

        viterbi.warm_up()

    def list_formats(self, file: ImageFile) -> Sequence[ImageFormat]:
        if self.image_format is not None:
            return [self.image_format]
        return list(dict.fromkeys([file.default_format, ImageFormat.PNG]))

    def load_target(self, file: ImageFile, image_format: ImageFormat) -> Target:
        if image_format is ImageFormat.JPEG:
            from underpaint.methods.jpeg.carrier import JpegCarrier
            from underpaint.methods.jpeg.embedding import JpegEmbedder

            image = file.load_jpeg_cover(self.max_size)
            return CarrierTarget(image, JpegCarrier(image), Method.JPEG, JpegEmbedder(self.psnr), _JPEG_REMEDIES)
        raster = file.load_scaled_raster(self.max_size)
        from underpaint.methods.coded.embedding import CodedEmbedder

        return CarrierTarget(raster, PixelCarrier(raster), Method.CODED, CodedEmbedder(self.psnr), _PNG_REMEDIES)


@dataclass(frozen=True)
class RobustMode:
    """`hide` for an image that will be scaled and compressed again."""

    image_format: ImageFormat | None
    max_size: int | None
    keeps_metadata: bool

    def warm_up(self) -> None:
        pass

    def list_formats(self, file: ImageFile) -> Sequence[ImageFormat]:
        return [self.image_format or file.default_format]

    def load_target(self, file: ImageFile, image_format: ImageFormat) -> Target:
        from underpaint.methods.robust.embedding import Domain, RobustEmbedder

        embedder = RobustEmbedder(Domain.LUMA, image_format.value, self.keeps_metadata)
        return RobustTarget(file.load_scaled_raster(self.max_size), embedder, _ROBUST_REMEDIES)
