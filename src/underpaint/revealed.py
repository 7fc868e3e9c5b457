"""What `reveal` returns. It is apart from the other results, so that revealing imports nothing of hiding."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from underpaint.errors import FileError
from underpaint.outputs import PathLike, check_not_input, is_directory_path
from underpaint.secret import Secret
from underpaint.system.atomic_write import create_directory, write_files
from underpaint.system.directory_tree import write_tree
from underpaint.system.filenames import deduplicate_filenames


@dataclass(frozen=True)
class Revealed:
    """The authenticated secrets, in the order of the keys."""

    method: str
    secrets: tuple[Secret, ...]
    cover: bytes | None = field(default=None, repr=False)  # as SDRNN recovers it, if it was requested
    margin: float | None = None  # dB of further noise that a robust secret would have survived
    notices: tuple[str, ...] = ()
    input_statuses: tuple[os.stat_result, ...] = field(default=(), repr=False, compare=False)  # never replaced

    def list_output_paths(self, output: PathLike) -> list[Path]:
        """A single secret takes the name `output`, unless that is a directory or ends in a slash."""
        if len(self.secrets) == 1 and not is_directory_path(output):
            return [Path(output)]
        return [Path(output, name) for name in deduplicate_filenames(secret.name for secret in self.secrets)]

    def save(self, output: PathLike, *, force: bool = False) -> list[Path]:
        """Write all the secrets or none, readable by their owner alone."""
        paths = self.list_output_paths(output)
        check_not_input(paths, self.input_statuses)
        contents = {}
        with contextlib.ExitStack() as rollback:
            if paths and paths[0] != (directory := Path(output)):
                if directory.is_file():
                    message = f"{directory} is a file, and there are {len(paths)} secrets"
                    raise FileError(message, "name a directory", path=directory)
                rollback.enter_context(create_directory(directory, 0o700))
            for path, secret in zip(paths, self.secrets, strict=True):
                if (entries := secret.entries) is None:
                    contents[path] = secret.data
                else:
                    rollback.enter_context(write_tree(path, entries))
            write_files(contents, force, 0o600)
        return paths

    def _repr_png_(self) -> bytes | None:
        return next((secret.data for secret in self.secrets if secret.data.startswith(b"\x89PNG")), None)
