"""The ways to carry a secret. Methods never import each other.

Each has a module `method` that satisfies `Reader`. Those of `hide` satisfy `Hider` too.
"""

import functools
import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from underpaint.envelope.header import Envelope, Method, Opened
from underpaint.models import Models
from underpaint.picture import Picture
from underpaint.secret import Secret

DEFAULT_PSNR = 40.0


@dataclass(frozen=True)
class Request:
    """What `hide` is asked for. `parcels` are the secrets of each distinct key."""

    cover: Picture
    parcels: Sequence[Sequence[Secret]]
    psnr: float
    fit: bool
    models: Models


@dataclass(frozen=True)
class Embedded:
    """`expected` has, for each secret of each key, the bytes that must come back, or the picture to measure against."""

    stego: Picture
    expected: Sequence[Sequence[Secret | Picture]]
    bytes: int
    psnr: float | None = None
    notices: Sequence[str] = ()
    is_discreet: bool = False


class Reader(Protocol):
    def warm_up(self) -> None:
        """Load the compiled loops or the runtime that hiding needs."""

    def extract(self, picture: Picture, opened: Sequence[Opened], models: Models) -> list[list[Secret]]:
        """Each key's secrets, authenticated."""


class Hider(Reader, Protocol):
    def embed(self, request: Request, envelope: Envelope) -> Embedded: ...


def load(method: Method) -> Hider:
    """Import a method only when it is needed: a wrong key must not wait for a compiler or a network."""
    return importlib.import_module(f"underpaint.methods.{method.name.lower()}.method")


@functools.cache
def warm_up(method: Method) -> None:
    load(method).warm_up()
