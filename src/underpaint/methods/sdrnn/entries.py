"""Decode the images of each key's entry, for both SDRNN networks."""

from collections.abc import Callable, Sequence

from underpaint.container.body import Entry
from underpaint.container.records import Record, parse_records
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.secret import DecodedImage


def decode_entries(
    entries: Sequence[Entry], decode_record: Callable[[Record, ShuffleKey], DecodedImage]
) -> list[list[DecodedImage]]:
    """Decode each distinct entry once. Recipients of one content key get the same list."""
    images = {
        keys: [decode_record(record, ShuffleKey(keys, index)) for index, record in enumerate(parse_records(payload))]
        for payload, keys in dict.fromkeys(entries)
    }
    return [images[entry.key_schedule] for entry in entries]
