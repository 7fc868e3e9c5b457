"""Image steganography: hide encrypted secrets in photos, and reveal them from the file that was sent."""

from typing import TYPE_CHECKING

from underpaint.errors import (
    DamagedError,
    DoesNotFitError,
    FileError,
    MissingPartsError,
    NothingFoundError,
    UnderpaintError,
    UsageError,
)

if TYPE_CHECKING:
    from underpaint.api.colorizing import colorize, preview
    from underpaint.api.hiding import hide
    from underpaint.api.keys import keygen
    from underpaint.api.measuring import capacity
    from underpaint.api.revealing import reveal
    from underpaint.crypto.keys import KeyPair
    from underpaint.results import Capacity, Hidden, HiddenSet, Preview
    from underpaint.revealed import Revealed
    from underpaint.secret import Secret

__version__ = "0.2.0"
__all__ = [
    "Capacity",
    "DamagedError",
    "DoesNotFitError",
    "FileError",
    "Hidden",
    "HiddenSet",
    "KeyPair",
    "MissingPartsError",
    "NothingFoundError",
    "Preview",
    "Revealed",
    "Secret",
    "UnderpaintError",
    "UsageError",
    "capacity",
    "colorize",
    "hide",
    "keygen",
    "preview",
    "reveal",
]


def __getattr__(name: str) -> object:
    """Import each function on first use, so that `--help` loads no NumPy and `reveal` no embedder."""
    module: object
    match name:
        case "colorize" | "preview":
            from underpaint.api import colorizing as module
        case "hide":
            from underpaint.api import hiding as module
        case "reveal" | "Revealed":
            from underpaint.api import revealing as module
        case "capacity":
            from underpaint.api import measuring as module
        case "keygen" | "KeyPair":
            from underpaint.api import keys as module
        case "Secret":
            from underpaint import secret as module
        case _ if name in __all__:
            from underpaint import results as module
        case _:
            raise AttributeError(f"module 'underpaint' has no attribute {name!r}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return __all__
