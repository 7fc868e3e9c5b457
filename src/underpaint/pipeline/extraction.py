"""From one image to its secrets: find each key's header, extract the body, decrypt and parse."""

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from underpaint.container.body import decrypt_entry, decrypt_payload
from underpaint.container.header import DecryptedHeader, Method, decrypt_header
from underpaint.container.records import Record, RecordKind, parse_records
from underpaint.crypto.key_schedule import KeySchedule
from underpaint.crypto.keys import Identity, RobustKey
from underpaint.methods.base import Carrier
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.methods.registry import extract_body
from underpaint.models.store import ModelStore
from underpaint.pipeline.image_file import ImageFile
from underpaint.secret import DecodedImage, ExtractedSecret, Secret
from underpaint.system.concurrency import iterate_parallel, run_in_background

if TYPE_CHECKING:
    from underpaint.methods.robust.extraction import RobustAnalysis, RobustHeader

ROBUST_METHOD = "robust"
ROBUST_BODY_PURPOSE = "robust body layout"  # stored data


class Extraction(NamedTuple):
    """One key's authenticated secrets in one image. A part of a split payload is a secret of kind PART."""

    method: str
    secrets: Sequence[ExtractedSecret]
    margin: float | None = None  # dB, of the robust carrier
    header: DecryptedHeader | None = None  # of the other carriers


class RobustAccess(NamedTuple):
    header: RobustHeader
    key_schedule: KeySchedule


class ImageReader:
    """Searches one image under several keys, and does the work that is independent of the key once."""

    def __init__(self, file: ImageFile) -> None:
        self.file = file

    @functools.cached_property
    def robust_analysis(self) -> RobustAnalysis:
        from underpaint.methods.robust.extraction import analyze_image

        return analyze_image(self.file.raster)

    def extract_all(self, keys: Sequence[Sequence[Identity]], models: ModelStore) -> list[Extraction | None]:
        """Return, for each key, what the first of its identities that finds a header reveals."""
        accesses = [next(filter(None, map(self.find_access, identities)), None) for identities in keys]
        headers = [access for access in accesses if isinstance(access, DecryptedHeader)]
        secret_groups = iter(extract_secrets(self.file.carrier, headers, models) if headers else ())
        extractions: list[Extraction | None] = []
        for access in accesses:
            if isinstance(access, DecryptedHeader):
                extractions.append(Extraction(access.header.method.label, next(secret_groups), header=access))
            else:
                extractions.append(None if access is None else self.extract_robust_secrets(access))
        return extractions

    def find_access(self, identity: Identity) -> DecryptedHeader | RobustAccess | None:
        if header := find_header(self.file.carrier, identity):
            return header
        with run_in_background(identity.derive_robust_key) as robust_key:
            _ = self.robust_analysis
        return self.find_robust_access(robust_key.result())

    def find_robust_access(self, robust_key: RobustKey[Identity]) -> RobustAccess | None:
        from underpaint.methods.robust import extraction as robust

        header = robust.find_header(self.robust_analysis, robust_key.layout_key, robust_key.key.key_material_bytes)
        key_schedule = header and robust_key.key.derive_key_schedule(header.key_material)
        return RobustAccess(header, key_schedule) if header and key_schedule else None

    def extract_robust_secrets(self, access: RobustAccess) -> Extraction:
        from underpaint.methods.robust import extraction as robust

        body_key = access.key_schedule.derive_subkey(ROBUST_BODY_PURPOSE)
        result = robust.extract_body(self.robust_analysis, access.header, body_key)
        (secrets,) = parse_payloads([decrypt_payload(result.body, 0, access.key_schedule)])
        return Extraction(ROBUST_METHOD, secrets, result.margin_db)


def find_header(carrier: Carrier, identity: Identity) -> DecryptedHeader | None:
    region = carrier.read_header_region()
    key_schedule = identity.derive_key_schedule(region[: identity.key_material_bytes]) if region else None
    return None if key_schedule is None else decrypt_header(region, key_schedule, carrier.associated_data)


def extract_secrets(
    carrier: Carrier, headers: Sequence[DecryptedHeader], models: ModelStore
) -> Sequence[Sequence[ExtractedSecret]]:
    """Return the authenticated secrets of each header. Recipients of one content key get the same list."""
    if headers[0].header.method is Method.SDRNN and isinstance(carrier, PixelCarrier):
        from underpaint.methods.sdrnn.extraction import extract_images

        return extract_images(carrier, headers, models)
    body = extract_body(carrier, headers[0].header, models)
    payloads = {}
    key_schedules = []
    for header in headers:
        payload, key_schedule = decrypt_entry(body, header)
        payloads[key_schedule] = payload
        key_schedules.append(key_schedule)
    secret_groups = dict(zip(payloads, parse_payloads(payloads.values()), strict=True))
    return [secret_groups[key_schedule] for key_schedule in key_schedules]


def parse_payloads(payloads: Iterable[bytes]) -> list[list[ExtractedSecret]]:
    """The range decoder is serial, so the fitted images of all payloads are decoded in parallel."""
    record_groups = list(map(parse_records, payloads))
    fitted = [record for records in record_groups for record in records if record.kind is RecordKind.FITTED]
    images = iterate_parallel(_decode_fitted_image, fitted)
    return [
        [next(images) if record.kind is RecordKind.FITTED else Secret.from_record(record) for record in records]
        for records in record_groups
    ]


def _decode_fitted_image(record: Record) -> DecodedImage:
    from underpaint.codec.image_codec import decode_image  # exact secrets do not need it

    return DecodedImage(record.name, decode_image(record.data))
