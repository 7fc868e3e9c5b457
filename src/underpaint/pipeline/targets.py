"""A target is a decoded cover with the embedder that will change it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, override

from underpaint.container.header import Method
from underpaint.container.writer import ContainerWriter, count_header_slots
from underpaint.errors import Remedy
from underpaint.imaging.raster import Raster
from underpaint.methods.base import BodyCapacity, Carrier, Embedder, Message
from underpaint.pipeline.extraction import ROBUST_BODY_PURPOSE, ROBUST_METHOD
from underpaint.pipeline.request import HideRequest
from underpaint.pipeline.verification import verify_robust_round_trip, verify_round_trip
from underpaint.secret import ExtractedSecret

if TYPE_CHECKING:
    from underpaint.methods.robust.embedding import RobustEmbedder


class Cover(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def notices(self) -> Sequence[str]: ...


class EncodedImage(NamedTuple):
    content: bytes
    revealed: Sequence[Sequence[ExtractedSecret]]  # from `content`, for each payload
    psnr: float | None
    notices: Sequence[str]
    is_discreet: bool


class Target(ABC):
    cover: Cover
    method: str
    capacity_remedies: Sequence[Remedy] = ()

    @abstractmethod
    def compute_capacity(self, request: HideRequest) -> BodyCapacity:
        """Raise DoesNotFitError if the cover can hold no payload for these keys."""

    @abstractmethod
    def encode_image(self, body: bytes, writer: ContainerWriter, request: HideRequest) -> EncodedImage:
        """Embed `body` and the headers, encode the file, and reveal from it."""


class CarrierTarget[C: Cover](Target):
    """A cover for a method whose secret survives only a lossless copy."""

    cover: C

    def __init__(
        self, cover: C, carrier: Carrier, method: Method, embedder: Embedder[C], remedies: Sequence[Remedy] = ()
    ) -> None:
        self.cover = cover
        self.method = method.label
        self.capacity_remedies = (*embedder.capacity_remedies, *remedies)
        self._carrier = carrier
        self._embedder = embedder

    @override
    def compute_capacity(self, request: HideRequest) -> BodyCapacity:
        self._carrier.require_header_slots(count_header_slots(request.recipient_groups))
        return self._embedder.compute_capacity(self.cover)

    @override
    def encode_image(self, body: bytes, writer: ContainerWriter, request: HideRequest) -> EncodedImage:
        embedding = self._embedder.embed_message(self.cover, Message(body, writer.encrypt_header_region))
        content, revealed = verify_round_trip(embedding.carrier, writer, request)
        return EncodedImage(content, revealed, embedding.psnr, embedding.notices, embedding.is_discreet)


@dataclass
class RobustTarget(Target):
    cover: Raster
    embedder: RobustEmbedder
    capacity_remedies: Sequence[Remedy] = ()
    method = ROBUST_METHOD

    @override
    def compute_capacity(self, request: HideRequest) -> BodyCapacity:
        self.embedder.check_cover(self.cover)
        return self.embedder.compute_capacity(self.cover)

    @override
    def encode_image(self, body: bytes, writer: ContainerWriter, request: HideRequest) -> EncodedImage:
        from underpaint.methods.robust.embedding import RobustMessage

        layout_key = request.recipient_groups[0][0].derive_robust_key().layout_key
        body_key = writer.key_schedules[0].derive_subkey(ROBUST_BODY_PURPOSE)
        embedding = self.embedder.embed_message(
            self.cover, RobustMessage(layout_key, writer.key_material, body_key, body)
        )
        revealed = [verify_robust_round_trip(embedding.content, writer, layout_key)]
        return EncodedImage(embedding.content, revealed, embedding.psnr, embedding.notices, is_discreet=False)
