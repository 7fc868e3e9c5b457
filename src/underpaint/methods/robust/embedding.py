"""Embed a body so that it survives the promised channels, and verify that it does before returning the file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from underpaint.errors import DamagedError, DoesNotFitError
from underpaint.imaging.color import compute_luma
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.jpeg import encode_jpeg, flatten_raster
from underpaint.imaging.metrics import compute_psnr
from underpaint.imaging.png import encode_png
from underpaint.imaging.raster import Raster
from underpaint.methods.base import BodyCapacity
from underpaint.methods.robust.borders import mark_plain_edges
from underpaint.methods.robust.capacity import assess_cover, compute_body_capacity
from underpaint.methods.robust.extraction import analyze_image, extract_body, find_header
from underpaint.methods.robust.layout import HEADER_RADII, Layout
from underpaint.methods.robust.masking import compute_mask
from underpaint.methods.robust.modulation import Codeword, Modulator, replace_chroma
from underpaint.methods.robust.planning import Plan, create_plan
from underpaint.methods.robust.spectrum import Domain, extract_planes
from underpaint.methods.robust.verification import Trial, run_trials
from underpaint.system.concurrency import split_rows

_MAX_ATTEMPT_COUNT = 8
_JPEG_QUALITY = 92
_MAX_INVISIBLE_RMS = {Domain.LUMA: 0.7, Domain.CHROMA: 1.5}  # levels, in smooth areas at 100% zoom
_GRAIN_NOTICE = "faint grain may show in the cover's smooth areas; a shorter secret or a more textured cover avoids it"
_ALPHA_NOTICE = "chat apps remove transparency, so the image was flattened onto white"


@dataclass(frozen=True)
class RobustMessage:
    layout_key: bytes = field(repr=False)  # places the header
    key_material: bytes  # uniformly random; the header carries it
    body_key: bytes = field(repr=False)  # places the body; derived from `key_material`, so new for each image
    body: bytes


@dataclass(frozen=True)
class RobustEmbedding:
    content: bytes
    psnr: float  # of the decoded file, against the opaque sRGB cover
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class RobustEmbedder:
    domain: Domain
    output_format: Literal["png", "jpeg"]
    keep_metadata: bool = False

    def check_cover(self, cover: Raster) -> None:
        """Raise DoesNotFitError, with the reason, if `cover` is refused."""
        assess_cover(cover, self.domain)

    def compute_capacity(self, cover: Raster) -> BodyCapacity:
        reason = "a robust secret changes the image enough for a trained detector to find"
        return BodyCapacity(compute_body_capacity(cover, self.domain), detection_reason=reason)

    def embed_message(self, cover: Raster, message: RobustMessage) -> RobustEmbedding:
        """Raise DoesNotFitError if the cover is refused, the body is too long, or no strength passes verification."""
        assessment = assess_cover(cover, self.domain)
        _check_body_length(len(message.body), assessment.max_body_bytes)
        notices = [] if cover.alpha is None else [_ALPHA_NOTICE]
        cover = _normalize_cover(cover, self.domain)
        layout = Layout(message.layout_key, len(message.key_material), self.domain, assessment.aspect)
        plan = create_plan(assessment, len(message.body), layout)
        radius = max(plan.parameters.radius, HEADER_RADII[self.domain])
        pixels = mark_plain_edges(cover.pixels) if self.domain is Domain.LUMA else cover.pixels
        modulator = Modulator(pixels, self.domain, compute_mask(pixels, self.domain), radius, layout.aspect)
        for _ in range(_MAX_ATTEMPT_COUNT):
            codewords = _encode_codewords(message, layout, plan)
            modulation = modulator.modulate_codewords(codewords, plan.target_psnr, plan.remainder_share)
            stego, content = self._apply_output_format(replace(cover, pixels=modulation.pixels))
            trials = run_trials(stego.pixels, layout, radius, codewords, plan.channel_names)
            worst_trial = max(trials, key=lambda trial: max(trial.shortfalls_db))
            header_shortfall, body_shortfall = np.max([trial.shortfalls_db for trial in trials], axis=0)
            if max(header_shortfall, body_shortfall) <= 0:
                if _is_message_recovered(worst_trial, message):
                    if modulation.smooth_area_rms > _MAX_INVISIBLE_RMS[self.domain]:
                        notices.append(_GRAIN_NOTICE)
                    content = content or encode_png(stego, self.keep_metadata)
                    return RobustEmbedding(content, compute_psnr(cover, stego), notices)
                header_shortfall = body_shortfall = 0.5
            plan = plan.raise_margins(header_shortfall, body_shortfall)
        raise DoesNotFitError(
            f"in this cover, the secret fails the simulated channel {worst_trial.channel_name!r} at every strength",
            "use an ordinary photo as the cover",
        )

    def _apply_output_format(self, stego: Raster) -> tuple[Raster, bytes | None]:
        """Return what the file decodes to, and the file if it had to be encoded to know that."""
        if self.output_format == "png":
            return stego, None
        content = encode_jpeg(stego, _JPEG_QUALITY, self.keep_metadata)
        decoded = load_raster(content)
        return replace(stego, pixels=decoded.pixels if stego.is_gray else decoded.rgb), content


def _check_body_length(body_bytes: int, max_bytes: int) -> None:
    if body_bytes > max_bytes:
        raise DoesNotFitError(
            f"body size {body_bytes} bytes exceeds robust capacity {max_bytes} bytes",
            payload_bytes=body_bytes,
            capacity_bytes=max_bytes,
        )


def _normalize_cover(cover: Raster, domain: Domain) -> Raster:
    """Return an opaque sRGB cover. A service that flattened or converted it later would destroy the message."""
    converted = cover.to_srgb() if cover.profile or cover.color_chunks else cover
    if domain is Domain.CHROMA:
        converted = replace(converted, pixels=converted.rgb)
        if cover.profile or cover.color_chunks:  # the conversion may have changed the luma, which must stay exact
            for rows in split_rows(cover.pixels.shape):
                chroma = extract_planes(converted.pixels[rows], domain)
                converted.pixels[rows] = replace_chroma(compute_luma(cover.pixels[rows])[..., 0], chroma)
    return converted if cover.alpha is None else flatten_raster(converted)


def _encode_codewords(message: RobustMessage, layout: Layout, plan: Plan) -> list[Codeword]:
    """Return the header's codeword and the body's."""
    parameters = plan.parameters
    header_lattice = layout.build_header_lattice(message.key_material[0], plan.header_step)
    header_bits = layout.encode_header(message.key_material + parameters.encrypt_fields(message.body_key))
    body_lattice = layout.build_body_lattice(message.body_key, parameters, header_lattice)
    return [
        Codeword(header_lattice, header_bits, layout.header_code),
        Codeword(body_lattice, parameters.code.encode_message(message.body), parameters.code),
    ]


def _is_message_recovered(trial: Trial, message: RobustMessage) -> bool:
    analysis = analyze_image(Raster(trial.received_pixels))
    header = find_header(analysis, message.layout_key, len(message.key_material))
    if header is None or header.key_material != message.key_material:
        return False
    try:
        return extract_body(analysis, header, message.body_key).body == message.body
    except DamagedError:
        return False
