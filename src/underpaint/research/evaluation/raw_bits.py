"""Bit rates and bit accuracy through a PNG file, of `colorize` and of steg-Cinn as published."""

import secrets

import numpy as np

from underpaint.coding.bits import unpack_bits
from underpaint.colorizers.reference import ReferenceColorizer
from underpaint.errors import DoesNotFitError
from underpaint.imaging.color import merge_yuv, split_yuv
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.png import encode_png
from underpaint.imaging.raster import Raster
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.detail import read_stream, synthesize_chroma
from underpaint.methods.colorize.gamut import mask_midtones
from underpaint.methods.colorize.grid import YuvPlanes, create_grid_planes, read_grid_parities
from underpaint.methods.header_grid import GRID_STRIDE
from underpaint.models.store import Model, ModelKind
from underpaint.research.evaluation.experiment import PASSPHRASE, Experiment
from underpaint.research.evaluation.samples import SIDE, load_thumbnails


def evaluate_raw_bits(experiment: Experiment) -> None:
    """Measure steg-Cinn's Table 5 for the mappings of `colorize`."""
    images = load_thumbnails(experiment)
    detail_model = experiment.models.get_default(ModelKind.DETAIL)
    rows = [
        [
            f"{mapping.name.lower()}, α = {gap}",
            *experiment.measure_once(
                f"raw {mapping.name} {gap}", _measure_raw_bits, images, detail_model, mapping, gap
            ),
        ]
        for mapping, gap in ((Mapping.ENTROPY, 0), (Mapping.SIGN, 0), (Mapping.SIGN, 0.1))
    ]
    experiment.add_table("Raw bits at 128×128", ["mapping", "bits per midtone pixel", "correct bits, %"], rows)


def _measure_raw_bits(images: list[np.ndarray], model: Model, mapping: Mapping, gap: float) -> list[float]:
    """Return the bits per midtone pixel and the percentage of bits that are read back correctly."""
    correct_count = 0
    bit_count = 0
    midtone_count = 0
    for image in map(Raster, images):
        gray = image.to_gray()
        is_midtone = mask_midtones(gray.pixels[..., 0])
        is_used = np.repeat(is_midtone[::GRID_STRIDE, ::GRID_STRIDE].reshape(-1), 2)
        parities = unpack_bits(secrets.token_bytes(len(is_used) // 8))
        stream = np.frombuffer(bytearray(secrets.token_bytes(4 * gray.area)), np.uint8)
        planes = create_grid_planes(gray, next(ReferenceColorizer(image).predict_chroma(gray, [0])), parities)
        length = synthesize_chroma(planes, stream, model, mapping, gap)
        received = YuvPlanes(*split_yuv(_pass_through_png(merge_yuv(*planes))))
        received_stream = read_stream(received, length, model, mapping)
        correct_count += (read_grid_parities(received) == parities)[is_used].sum()
        correct_count += (np.unpackbits(received_stream) == np.unpackbits(stream[:length])).sum()
        bit_count += is_used.sum() + 8 * length
        midtone_count += is_midtone.sum()
    return [bit_count / midtone_count, 100 * correct_count / bit_count]


def _pass_through_png(rgb: np.ndarray) -> np.ndarray:
    return load_raster(encode_png(Raster(rgb))).rgb


def evaluate_steg_cinn(experiment: Experiment) -> None:
    """Score the user's steg-Cinn model. Without one this part measures nothing."""
    headings = ["correct signs on floats, %", "through a PNG, %", "net bpp, mean", "net bpp, minimum"]
    directory = experiment.models.directory
    rows = []
    if directory is not None:
        from underpaint.research.steg_cinn import list_models  # only this part needs torch

        for model in list_models(directory):
            name = model.directory.name
            rows.append([name, *experiment.measure_once(name, _measure_steg_cinn, experiment, model)])
    experiment.add_table("steg-Cinn as published, at 128×128 and 2 raw bpp", ["model", *headings], rows)


def _measure_steg_cinn(experiment: Experiment, model: Model) -> list[float]:
    from underpaint.research import steg_cinn

    codec = steg_cinn.StegCinnCodec.from_directory(model.directory)

    def measure_accuracy(image: np.ndarray) -> list[float]:
        bits = unpack_bits(secrets.token_bytes(2 * SIDE**2 // 8))
        lightness = steg_cinn.convert_to_lab_tensor(image)[:, :1]
        condition = codec.compute_condition(lightness)
        ab = codec.network.inverse(steg_cinn.map_bits_to_latent(bits, (SIDE, SIDE)), condition)
        from_floats = codec.network(ab, condition)[0].flatten().numpy() > 0
        from_file = codec.compute_llrs(_pass_through_png(steg_cinn.convert_to_rgb(lightness, ab))) < 0
        return [100 * (received == bits).mean() for received in (from_floats, from_file)]

    def measure_net_bpp(image: np.ndarray) -> float:
        """Bisect for the longest secret that `embed_secret` verifies, to within 1/32 bpp."""
        low, high = 0, 2 * SIDE**2 // 8
        for _ in range(6):
            middle = (low + high) // 2
            try:
                codec.embed_secret(image, secrets.token_bytes(middle), key=PASSPHRASE)
                low = middle
            except DoesNotFitError:
                high = middle
        return 8 * low / SIDE**2

    images = load_thumbnails(experiment)
    net_bpps = list(map(measure_net_bpp, images))
    return [*np.mean(list(map(measure_accuracy, images)), 0), float(np.mean(net_bpps)), min(net_bpps)]
