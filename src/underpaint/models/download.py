"""Download published weights from the Hugging Face Hub: pinned, anonymous and verified."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from underpaint.errors import FileError, Remedy


@dataclass(frozen=True)
class PublishedWeights:
    repository: str
    revision: str  # a commit hash
    sha256: str
    megabytes: int
    filename: str = "model.safetensors"
    directory_variable: str | None = None  # the environment variable by which a user supplies the file

    def fetch_file(self) -> Path:
        """Return a verified file from the user's directory, or else the Hub's cache, or else the Hub."""
        if self.directory_variable and (directory := os.environ.get(self.directory_variable)):
            path = Path(directory, self.filename)
        else:
            path = self._download_file(force=False)
            if self._has_expected_hash(path):
                return path
            path = self._download_file(force=True)
        if not self._has_expected_hash(path):
            raise self._create_error(f"{path} does not have the SHA-256 {self.sha256}")
        return path

    def _has_expected_hash(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError as error:
            raise self._create_error(f"cannot read {path}") from error

    def _download_file(self, force: bool) -> Path:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # the client has no parameter for this, and reads it on import
        from huggingface_hub import hf_hub_download

        try:
            return Path(
                hf_hub_download(
                    self.repository,
                    self.filename,
                    revision=self.revision,
                    force_download=force,
                    token=False,
                    headers={"user-agent": "underpaint"},  # the default lists installed packages and versions
                )
            )
        except Exception as error:  # the client raises its transport's types too
            raise self._create_error("the download from huggingface.co failed") from error

    def _create_error(self, reason: str) -> FileError:
        message = f"this needs the weights {self.repository} ({self.megabytes} MB), and {reason}"
        if self.directory_variable is None:
            return FileError(message, "go online once")
        advice = f"go online once, or set {self.directory_variable} to a directory with its {self.filename}"
        return FileError(message, advice, Remedy.USE_REFERENCE_COLORS)
