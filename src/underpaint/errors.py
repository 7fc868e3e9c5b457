"""The errors that a user can cause, each with its exit code.

Messages and advice name values, never an option. A `Remedy` stands for an option, and each front end words it.
"""

import enum
import os
from collections.abc import Mapping, Sequence


class Remedy(enum.Enum):
    """A change of options that may resolve an error."""

    OVERWRITE_FILE = enum.auto()
    REPLACE_SECRET = enum.auto()
    PROVIDE_KEY = enum.auto()
    GENERATE_KEY = enum.auto()
    PROVIDE_SECRET = enum.auto()
    PROVIDE_MODEL = enum.auto()
    LOWER_PSNR = enum.auto()
    FIT_IMAGES = enum.auto()
    USE_CODED_METHOD = enum.auto()
    USE_HIDE = enum.auto()
    USE_REFERENCE_COLORS = enum.auto()
    OMIT_COVER_RECOVERY = enum.auto()
    GENERATE_KEY_PAIR = enum.auto()
    PROVIDE_KEY_PASSPHRASE = enum.auto()
    USE_PNG = enum.auto()
    USE_ROBUST = enum.auto()
    SPLIT_OVER_COVERS = enum.auto()


PYTHON_WORDING = {
    Remedy.OVERWRITE_FILE: "replace the file with force=True",
    Remedy.REPLACE_SECRET: "replace the secret with force=True",
    Remedy.PROVIDE_KEY: "pass one line of text as key",
    Remedy.GENERATE_KEY: "generate a key with underpaint.keygen()",
    Remedy.PROVIDE_SECRET: "pass a path, bytes or a Secret",
    Remedy.PROVIDE_MODEL: "pass the directory of the weights as model",
    Remedy.LOWER_PSNR: "pass a lower psnr",
    Remedy.FIT_IMAGES: "pass fit=True to compress secret images",
    Remedy.USE_CODED_METHOD: 'pass method="coded"',
    Remedy.USE_HIDE: "call underpaint.hide()",
    Remedy.USE_REFERENCE_COLORS: "pass a color image as colors_from",
    Remedy.OMIT_COVER_RECOVERY: "pass cover=False",
    Remedy.GENERATE_KEY_PAIR: "generate one with underpaint.keygen(pair=True)",
    Remedy.PROVIDE_KEY_PASSPHRASE: "pass its passphrase as key_passphrase",
    Remedy.USE_PNG: 'pass format="png" or a .png output',
    Remedy.USE_ROBUST: "pass robust=True",
    Remedy.SPLIT_OVER_COVERS: "pass a directory of covers",
}


class UnderpaintError(Exception):
    """A failure with a one-line message, advice that holds in every front end, and alternative remedies."""

    exit_code = 1

    def __init__(self, message: str, advice: str = "", *remedies: Remedy) -> None:
        super().__init__(message)
        self.advice = advice
        self.remedies = remedies

    @property
    def hint(self) -> str:
        """What a Python caller can do."""
        return self.format_hint(PYTHON_WORDING)

    def format_hint(self, wording: Mapping[Remedy, str]) -> str:
        """Join the advice and the remedies. A front end that lacks an option leaves it out of `wording`."""
        return ", or ".join(filter(None, [self.advice, *map(wording.get, self.remedies)]))


class FileError(UnderpaintError):
    """A file cannot be read or written."""

    def __init__(
        self, message: str, advice: str = "", *remedies: Remedy, path: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(message, advice, *remedies)
        self.path = path


class UsageError(UnderpaintError):
    """The arguments are invalid or contradict each other."""

    exit_code = 2


class NothingFoundError(UnderpaintError):
    """No header in the image decrypts under the key."""

    exit_code = 3


class DoesNotFitError(UnderpaintError):
    """The payload exceeds the capacity of the cover. The sizes are None where no single limit applies."""

    exit_code = 4

    def __init__(
        self,
        message: str,
        advice: str = "",
        *remedies: Remedy,
        payload_bytes: int | None = None,
        capacity_bytes: int | None = None,
    ) -> None:
        super().__init__(message, advice, *remedies)
        self.payload_bytes = payload_bytes
        self.capacity_bytes = capacity_bytes


class ContentLossError(DoesNotFitError):
    """A lossy copy of a secret would drop pages, bit depth or video."""


class DamagedError(UnderpaintError):
    """A header decrypts under the key, but the body fails authentication or is malformed."""

    exit_code = 5

    def __init__(
        self,
        message: str = "a secret was found, but the image has been modified",
        advice: str = "ask for the original file; any edit destroys the secret",
        *remedies: Remedy,
    ) -> None:
        super().__init__(message, advice, *remedies)


class MissingPartsError(DamagedError):
    """The images hold some parts of a split secret, but not all."""

    def __init__(self, missing_count: int, part_count: int, unusable_names: Sequence[str] = ()) -> None:
        verb = "is" if missing_count == 1 else "are"
        advice = "give all the images of the set together"
        if unusable_names:
            advice += f"; {len(unusable_names)} damaged or unreadable file(s) were skipped, first {unusable_names[0]}"
        super().__init__(f"{missing_count} of the {part_count} parts of a split secret {verb} missing", advice)
        self.missing_count = missing_count
        self.part_count = part_count
