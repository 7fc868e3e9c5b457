"""The requests and responses of the web UI. client/model/protocol.d.ts declares the same types for the client."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from underpaint.ui.messages import Attachment

type Channel = Literal["chat", "jpeg", "png"]  # how the image will be sent
type Count = Annotated[int, Meta(ge=0)]
type Files = Annotated[list[File], Meta(min_length=1)]
type SecretInput = TextSecret | FileSecret | DirectorySecret


class Message(Struct, rename="camel", forbid_unknown_fields=True):
    """Field names are camel case on the wire."""


class File(Message):
    name: str
    content: Attachment


class TextSecret(Message, tag_field="kind", tag="text"):
    text: str


class FileSecret(File, tag_field="kind", tag="file"):
    pass


class DirectoryEntry(Message):
    path: str
    content: Attachment | None  # None for a directory


class DirectorySecret(Message, tag_field="kind", tag="directory"):
    name: str
    entries: list[DirectoryEntry]


class Hint(Message):
    x: Count
    y: Count
    color: Annotated[str, Meta(pattern="^#[0-9a-f]{6}$")]


class ImageRequest(Message):
    image: File
    is_gray: bool  # whether to display the luma alone


class ImageResponse(Message):
    width: int
    height: int
    format: str | None
    is_lossy: bool
    notices: Sequence[str]
    thumbnail: Attachment


class CapacityRequest(Message):
    image: File
    psnr: float | None
    max_size: int | None


class Limit(Message):
    max_bytes: int
    discreet_bytes: int


class CapacityResponse(Message):
    hide: dict[Channel, Limit]
    colorize: dict[Channel, Limit]


class PayloadRequest(Message):
    secrets: Annotated[list[SecretInput], Meta(min_length=1)]
    key_count: Count
    recipients: str
    cover_count: Count


class PayloadResponse(Message):
    """Sizes after lossless compression, comparable with a `Limit`."""

    total_bytes: int
    non_image_bytes: int
    image_count: int
    extra_capacity_bytes: int  # over the sum of the limits, since a part has another overhead than a secret


class CandidatesRequest(Message):
    image: File
    first_seed: Count
    count: Count
    saturation: float
    hints: list[Hint]


class CandidatesResponse(Message):
    images: list[Attachment]


class EmbedRequest(Message):
    secrets: list[SecretInput]
    keys: list[str]  # none, one, or one per secret
    recipients: str  # public keys, one per line
    channel: Channel | None
    max_size: int | None
    keeps_metadata: bool
    allows_replacement: bool


class HideRequest(EmbedRequest):
    covers: Files
    method: Literal["exact", "fit", "sdrnn"]
    psnr: float | None


class ColorizeRequest(EmbedRequest):
    image: File
    seed: Count
    saturation: float
    hints: list[Hint]


class StegoImage(File):
    psnr: float | None
    digest: str  # SHA-256, by which the client recognizes this file as a later cover


class LossyCopy(Message):
    name: str
    psnr: float


class EmbedResponse(Message):
    images: list[StegoImage]
    secret_bytes: int
    is_discreet: bool
    lossy_copies: list[LossyCopy]
    notices: Sequence[str]


class DifferenceRequest(Message):
    cover: File
    stego: File


class DifferenceResponse(Message):
    image: Attachment
    gain: int


class RevealRequest(Message):
    images: Files
    keys: list[str]
    key_passphrase: str


class RevealedSecret(File):
    """The content of a directory is a ZIP file."""

    text: str | None
    paths: list[str] | None  # of a directory's entries


class RevealResponse(Message):
    secrets: list[RevealedSecret]
    margin: float | None
    notices: Sequence[str]


class ArchiveRequest(Message):
    files: Files


class ArchiveResponse(Message):
    content: Attachment


class EmptyRequest(Message):
    pass


class KeyResponse(Message):
    text: str


class KeyPairResponse(Message):
    identity: str
    recipient: str


class ErrorResponse(Message):
    type: str  # the name of the exception's class
    message: str
    hint: str
    remedies: Sequence[str] = ()
