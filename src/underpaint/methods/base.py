"""The interfaces between the pipeline and the methods."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from underpaint.container.header import Header
from underpaint.errors import Remedy

DEFAULT_PSNR = 40.0


class Carrier(Protocol):
    """An image in one embedding domain."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""

    @property
    def associated_data(self) -> bytes:
        """What each header authenticates of the image."""

    def require_header_slots(self, slot_count: int) -> None:
        """Raise DoesNotFitError if the header region has fewer than `slot_count` slots."""

    def read_header_region(self) -> bytes:
        """Return the salt and the header slots, or no bytes if the image is too small to hold one slot."""

    def encode_file(self, keep_metadata: bool = False) -> Iterator[bytes]:
        """Yield the file in pieces, so that verification can decode while later pieces are encoded."""


class HeaderEncryptor(Protocol):
    def __call__(self, header: Header, current_region: bytes, associated_data: bytes) -> bytes:
        """Return what the header region must read. Unused slots keep their bytes of `current_region`."""


class Message(NamedTuple):
    """What an embedder sees of the secrets: ciphertext only."""

    body: bytes
    encrypt_header_region: HeaderEncryptor  # may be called once, when the variant is final


class BodyCapacity(NamedTuple):
    max_bytes: int  # a promise: any body of this length can be embedded
    discreet_bytes: int = 0  # as docs/security.md defines it
    detection_reason: str = ""  # why no payload is discreet, if none is


class Embedding(NamedTuple):
    carrier: Carrier
    psnr: float | None = None  # against the cover
    notices: Sequence[str] = ()  # of the embedding; the pipeline adds the cover's and the one for excess payload
    is_discreet: bool = True  # False if the embedding is detectable even with a body within `discreet_bytes`


class Embedder[Cover](Protocol):
    """Embeds exact bytes. Its options are constructor fields, and its package's `extract_body` is the reverse."""

    @property
    def capacity_remedies(self) -> Sequence[Remedy]:
        """The options that would raise the capacity."""

    def compute_capacity(self, cover: Cover) -> BodyCapacity: ...

    def embed_message(self, cover: Cover, message: Message) -> Embedding: ...


class RetryEmbeddingError(Exception):
    """An attempt failed by chance after its subkeys were used. The pipeline starts again with a new salt."""
