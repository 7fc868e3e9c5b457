"""SDRNN without its container, for stegos that `reveal` would refuse: unrounded, distorted or under a wrong key."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from underpaint.imaging.metrics import convert_psnr_to_mse
from underpaint.imaging.raster import Raster
from underpaint.methods.base import DEFAULT_PSNR
from underpaint.methods.sdrnn.extraction import demodulate_secret
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.paper_network import PaperNetwork, PatchLayout
from underpaint.methods.sdrnn.planning import create_plan, modulate_secrets
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.methods.sdrnn.signal_coding import compute_block_statistics
from underpaint.methods.sdrnn.spectrum import ROUNDING_NOISE
from underpaint.research.evaluation.samples import create_random_writer


class AnalogEmbedding(NamedTuple):
    stego: np.ndarray
    keys: list[ShuffleKey]
    # Decodes the first secrets of a stego, one per key. It holds the manifest.
    decode_secrets: Callable[[np.ndarray, Sequence[ShuffleKey]], list[np.ndarray]]


def generate_shuffle_key() -> ShuffleKey:
    return ShuffleKey(create_random_writer().key_schedules[0], 0)


def embed_analog(
    group: list[np.ndarray], network: Network | PaperNetwork, psnr: float = DEFAULT_PSNR, is_rounded: bool = True
) -> AnalogEmbedding:
    """Embed `group[1:]` in `group[0]`. The paper's network ignores `psnr`, because it has no power control."""
    cover, *secrets = map(Raster, group)
    if isinstance(network, PaperNetwork):
        embedding = _embed_with_paper_network(cover, secrets, network)
    else:
        embedding = _embed_with_small_network(cover, secrets, network, psnr, ROUNDING_NOISE if is_rounded else 1e-7)
    return embedding._replace(stego=np.rint(embedding.stego.clip(0, 255))) if is_rounded else embedding


def _embed_with_small_network(
    cover: Raster, secrets: list[Raster], network: Network, psnr: float, noise_variance: float
) -> AnalogEmbedding:
    budget = cover.pixels.size * (convert_psnr_to_mse(psnr) - noise_variance)
    statistics = [compute_block_statistics(secret, network) for secret in secrets]
    keys = [generate_shuffle_key() for _ in secrets]
    plan = create_plan(cover, statistics, network, budget, noise_variance)
    modulation = modulate_secrets(plan, statistics, keys)
    allocations = modulation.scale_allocations(plan.power)
    stego = cover.pixels.astype(np.float32)
    for region, samples in modulation.synthesize_tiles(cover, plan.power):
        stego[region] = samples

    def decode_secrets(received: np.ndarray, keys: Sequence[ShuffleKey]) -> list[np.ndarray]:
        slot_values = plan.slots.read_values(received)
        return [
            demodulate_secret(slot_values, statistics[index].side_info, allocations[index], network, key).rgb
            for index, key in enumerate(keys)
        ]

    return AnalogEmbedding(stego, keys, decode_secrets)


def _embed_with_paper_network(cover: Raster, secrets: list[Raster], network: PaperNetwork) -> AnalogEmbedding:
    layout = PatchLayout.from_cover(cover)
    keys = [generate_shuffle_key() for _ in secrets]
    planes = [layout.scatter_patches(secret.rgb, key) for secret, key in zip(secrets, keys, strict=True)]

    def decode_secrets(received: np.ndarray, keys: Sequence[ShuffleKey]) -> list[np.ndarray]:
        received_planes = network.reveal_planes(received)
        return [
            np.rint(layout.gather_patches(received_planes[index], secrets[index].size, key).clip(0, 255))
            for index, key in enumerate(keys)
        ]

    return AnalogEmbedding(network.conceal_planes(cover.pixels, planes, layout), keys, decode_secrets)
