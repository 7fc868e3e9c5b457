"""Small colorizations of one image, from which to choose a seed."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from underpaint.colorizers.base import Colorizer, Hint
from underpaint.imaging.raster import Raster
from underpaint.methods.colorize.capacity import MIN_SIDE
from underpaint.methods.colorize.embedding import ColorizeEmbedder
from underpaint.models.store import Model

_MAX_SIDE = 512
_GUTTER_WIDTH = 8


def render_previews(
    gray: Raster,
    seeds: Sequence[int],
    saturation: float,
    colorizer: Colorizer,
    detail_model: Model,
    hints: Sequence[Hint] = (),
) -> list[Raster]:
    """The chroma is predicted from the full image, so a seed gives the same colors at full size."""
    scale = min(1, _MAX_SIDE / max(gray.size))
    width, height = (max(MIN_SIDE, round(side * scale)) for side in gray.size)
    thumbnail = gray.resize_to((width, height)).to_gray()
    predictions = colorizer.predict_chroma(gray, seeds, hints, thumbnail.size)
    embedder = ColorizeEmbedder(detail_model, lambda _: saturation * next(predictions))
    return [embedder.synthesize_image(thumbnail) for _ in seeds]


def build_contact_sheet(rasters: Sequence[Raster], seeds: Sequence[int]) -> Raster:
    """Arrange `rasters` in a grid, each labeled with its seed."""
    column_count = math.ceil(math.sqrt(len(seeds)))
    row_count = math.ceil(len(seeds) / column_count)
    cell_width, cell_height = (side + _GUTTER_WIDTH for side in rasters[0].size)
    sheet_size = column_count * cell_width - _GUTTER_WIDTH, row_count * cell_height - _GUTTER_WIDTH
    sheet = Image.new("RGB", sheet_size, "white")
    for index, (raster, seed) in enumerate(zip(rasters, seeds, strict=True)):
        left = index % column_count * cell_width
        top = index // column_count * cell_height
        sheet.paste(Image.fromarray(raster.pixels), (left, top))
        ImageDraw.Draw(sheet).text(
            (left + 8, top + 6), f"seed {seed}", "white", font_size=18, stroke_width=2, stroke_fill="black"
        )
    return replace(rasters[0], pixels=np.array(sheet), alpha=None)
