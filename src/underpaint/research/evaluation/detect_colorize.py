"""Steganalysis of `colorize`: colorizations with a secret against those without."""

import functools
import secrets
import zlib
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from underpaint.coding.bits import pack_bits, unpack_bits
from underpaint.colorizers.neural import NeuralColorizer
from underpaint.container.records import SECRET_OVERHEAD_BYTES
from underpaint.imaging.color import split_yuv
from underpaint.imaging.raster import Raster
from underpaint.methods.colorize.capacity import compute_body_capacity
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.detail import read_stream
from underpaint.methods.colorize.embedding import ColorizeEmbedder
from underpaint.methods.colorize.grid import YuvPlanes, read_grid_parities
from underpaint.methods.header_grid import HeaderGrid
from underpaint.models.store import Model, ModelKind
from underpaint.research.evaluation.detectors import Accuracy, ImagePairs, format_accuracy, score_linear_detector
from underpaint.research.evaluation.experiment import Experiment
from underpaint.research.evaluation.kenet_detector import score_kenet
from underpaint.research.evaluation.samples import embed_payload, load_thumbnails

type PayloadKind = Literal["full", "short", "repetitive"]
type Detector = Callable[[ImagePairs], Accuracy]

_SEEDS_PER_IMAGE = 10
_GAPS = (0, 0.1, 0.15, 0.2)
_COOCCURRENCES = "co-occurrences"
_KENET = "KeNet"
_INFORMED = "informed"


class _Case(NamedTuple):
    name: str
    payload_kind: PayloadKind | None  # None compares colorizations with the real photos
    mapping: Mapping = Mapping.ENTROPY
    gap: float = 0.0
    detector_names: tuple[str, ...] = (_COOCCURRENCES, _KENET, _INFORMED)


_GAP_CASES = [_Case(f"sign, α = {gap}", "full", Mapping.SIGN, gap) for gap in _GAPS]
_CASES = [
    _Case("default, full secret", "full"),
    _Case("default, short secret", "short", detector_names=(_COOCCURRENCES, _INFORMED)),
    _Case("default, repetitive secret", "repetitive", detector_names=(_COOCCURRENCES, _INFORMED)),
    _Case("colorized against real photos", None, detector_names=(_COOCCURRENCES,)),
    _Case("control: sign, α = 1", "full", Mapping.SIGN, 1),
    *_GAP_CASES,
]


class _Colorizations:
    """Every image colorized with several seeds. Nothing is computed until a case needs it."""

    def __init__(self, experiment: Experiment) -> None:
        self.detail_model = experiment.models.get_default(ModelKind.DETAIL)
        self.colorizer = NeuralColorizer(experiment.models.get_default(ModelKind.PALETTE))
        self.originals = np.array(load_thumbnails(experiment))
        self.synthesize_images = functools.lru_cache(maxsize=4)(self._synthesize_images)

    @functools.cached_property
    def predictions(self) -> list[tuple[Raster, np.ndarray]]:
        predictions = []
        for index, original in enumerate(self.originals):
            gray = Raster(original).to_gray()
            seeds = range(_SEEDS_PER_IMAGE * index, _SEEDS_PER_IMAGE * (index + 1))
            predictions += [(gray, chroma) for chroma in self.colorizer.predict_chroma(gray, seeds)]
        return predictions

    def create_pairs(self, case: _Case) -> ImagePairs:
        indices = np.arange(len(self.originals))
        without_secret = self.synthesize_images(case.mapping, 0, None)
        if case.payload_kind is None:
            return ImagePairs(self.originals, without_secret[::_SEEDS_PER_IMAGE], indices)
        with_secret = self.synthesize_images(case.mapping, case.gap, case.payload_kind)
        return ImagePairs(without_secret, with_secret, np.repeat(indices, _SEEDS_PER_IMAGE))

    def _synthesize_images(self, mapping: Mapping, gap: float, payload_kind: PayloadKind | None) -> np.ndarray:
        def synthesize_image(gray: Raster, chroma: np.ndarray) -> np.ndarray:
            embedder = ColorizeEmbedder(self.detail_model, lambda _: chroma, mapping, gap)
            if payload_kind is None:
                return embedder.synthesize_image(gray).pixels
            length = max(0, compute_body_capacity(gray, mapping) - SECRET_OVERHEAD_BYTES)
            # The repetitive payload is not compressed, so that only the cipher randomizes it.
            payloads = {"short": b"Meet at noon.", "full": secrets.token_bytes(length), "repetitive": bytes(length)}
            return embed_payload(embedder, gray, payloads[payload_kind])

        return np.array([synthesize_image(gray, chroma) for gray, chroma in self.predictions])


def detect_in_colorizations(experiment: Experiment) -> None:
    colorizations = _Colorizations(experiment)
    extract_features = functools.partial(_extract_informed_features, colorizations.detail_model)
    detectors: dict[str, Detector] = {
        _COOCCURRENCES: score_linear_detector,
        _KENET: lambda pairs: score_kenet(pairs, experiment.training_minutes),
        _INFORMED: lambda pairs: score_linear_detector(pairs, extract_features),
    }

    def measure_case(case: _Case, name: str) -> Accuracy:
        values = experiment.measure_once(
            f"{case.name}: {name}", lambda: detectors[name](colorizations.create_pairs(case))
        )
        return Accuracy(*values)

    rows = []
    for case in _CASES:
        cells = [format_accuracy(measure_case(case, name)) if name in case.detector_names else "" for name in detectors]
        rows.append([case.name, measure_case(case, _COOCCURRENCES).image_count, *cells])
    headings = ["", "test images", *(f"{name}, %" for name in detectors)]
    experiment.add_table("`colorize`: with a secret against without", headings, rows)
    curves = {name: (_GAPS, [measure_case(case, name).percent for case in _GAP_CASES]) for name in detectors}
    experiment.save_plot("detect-colorize", ("the sign mapping's gap, α", "detected, %"), curves)


def _extract_informed_features(detail_model: Model, rgb: np.ndarray) -> np.ndarray:
    """Return statistics of what can be read without the key: the header region, the grid parities and the latent."""
    planes = YuvPlanes(*split_yuv(rgb))
    latent = read_stream(planes, rgb.size, detail_model, Mapping.ENTROPY).tobytes()
    region = HeaderGrid(Raster(rgb)).read_region(rgb)
    parities = pack_bits(read_grid_parities(planes))
    features = [len(latent) / max(1, compute_body_capacity(Raster(planes.y[..., None])))]
    for stream in (region, parities, latent[:256], latent):
        histogram = np.bincount(np.frombuffer(stream + b"\0", np.uint8), minlength=256)
        features += [unpack_bits(stream + b"\0").mean(), histogram.var() / histogram.mean()]
        features.append(len(zlib.compress(stream)) / (len(stream) + 11))
    return np.concatenate([features, unpack_bits(region)[::4], unpack_bits(parities)[:64]])
