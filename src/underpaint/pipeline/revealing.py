"""Reveal from one image, or from many that hold the parts of a split payload among innocent ones."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from underpaint.container.records import RecordKind
from underpaint.container.sharing import join_parts, parse_part
from underpaint.crypto.keys import Identity
from underpaint.errors import DamagedError, FileError, MissingPartsError, UnderpaintError
from underpaint.models.store import ModelStore
from underpaint.pipeline.extraction import Extraction, ImageReader, parse_payloads
from underpaint.pipeline.image_file import ImageFile
from underpaint.secret import DecodedImage, ExtractedSecret, Secret
from underpaint.system.concurrency import map_parallel

type Keys = Sequence[Sequence[Identity]]  # each key's identities, in the order to try them


class SearchResult(NamedTuple):
    extractions: Sequence[Sequence[Extraction]]  # for each key, what each image held
    unreadable: Sequence[str] = ()  # the names of files that are no images
    damaged: Sequence[str] = ()  # those that held a header and no valid body

    def assemble_secrets(self) -> list[Secret]:
        """Join split payloads. A damaged image is an error unless it may be a spare copy from a complete set."""
        groups = {id(item.secrets): item.secrets for items in self.extractions for item in items}  # one per content key
        secrets = _encode_images(groups.values())
        parts = [parse_part(secret.to_record()) for secret in secrets if secret.kind is RecordKind.PART]
        try:
            joined = _encode_images(parse_payloads(join_parts(parts)))
        except MissingPartsError as error:
            raise MissingPartsError(error.missing_count, error.part_count, [*self.damaged, *self.unreadable]) from None
        if any(secret.kind is RecordKind.PART for secret in joined):
            raise DamagedError
        if self.damaged and not parts:
            raise DamagedError(f"a secret was found in {self.damaged[0]}, but the image has been modified")
        return [secret for secret in secrets if secret.kind is not RecordKind.PART] + joined

    @property
    def notices(self) -> list[str]:
        skipped = [f"{name} is not a readable image, and was skipped" for name in self.unreadable]
        return skipped + [f"{name} holds a damaged secret, and was skipped" for name in self.damaged]


def search_image(file: ImageFile, keys: Keys, models: ModelStore) -> SearchResult:
    return SearchResult([[item] if item else [] for item in ImageReader(file).extract_all(keys, models)])


def search_images(files: Sequence[ImageFile], keys: Keys, models: ModelStore) -> SearchResult:
    def search_copy(file: ImageFile) -> SearchResult | type[UnderpaintError]:
        file = ImageFile(file)  # its pixels are freed on return
        try:
            _ = file.carrier
        except FileError:
            return FileError
        try:
            return search_image(file, keys, models)
        except DamagedError:
            return DamagedError

    outcomes = map_parallel(search_copy, files, "searching images")
    results = [outcome for outcome in outcomes if isinstance(outcome, SearchResult)]
    return SearchResult(
        [[item for result in results for item in result.extractions[index]] for index in range(len(keys))],
        [file.name for file, outcome in zip(files, outcomes, strict=True) if outcome is FileError],
        [file.name for file, outcome in zip(files, outcomes, strict=True) if outcome is DamagedError],
    )


def _encode_images(groups: Iterable[Sequence[ExtractedSecret]]) -> list[Secret]:
    return [secret.to_secret() if isinstance(secret, DecodedImage) else secret for group in groups for secret in group]
