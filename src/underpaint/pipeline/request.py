"""What the pipeline is asked to hide, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from underpaint.container.writer import RecipientGroups
from underpaint.models.store import ModelStore
from underpaint.secret import Secret


@dataclass(frozen=True)
class HideRequest:
    """Each group of secrets becomes one payload, for the recipients at the same index."""

    secret_groups: Sequence[Sequence[Secret]]
    recipient_groups: RecipientGroups
    models: ModelStore
    is_robust: bool = False
    allows_replacement: bool = False  # of a secret that the cover holds under the same key
    allows_lossy_fit: bool = False
    keeps_metadata: bool = False


@dataclass(frozen=True)
class ReconstructionQuality:
    """The PSNR at which a lossy secret will be revealed."""

    name: str
    psnr: float


@dataclass(frozen=True)
class StegoFile:
    """A file that was decoded again and returned its secrets."""

    content: bytes
    method: str
    size: tuple[int, int]
    data_bytes: int
    is_discreet: bool
    psnr: float | None = None
    qualities: Sequence[ReconstructionQuality] = ()
    notices: Sequence[str] = ()
