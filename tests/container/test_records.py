import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from underpaint import DamagedError, DoesNotFitError, Secret
from underpaint.container.records import Record, RecordKind, parse_records, serialize_records

UNSAFE_NAMES = ["../../x", "/etc/passwd", "..", "C:\\a\\b", "\x1b[2Jx", "a\u202egnp.exe", "長" * 200]


@given(st.lists(st.builds(Record, st.binary() | st.just(bytes(999)), st.text(), st.sampled_from(RecordKind))))
def test_records_round_trip(records):
    assert parse_records(serialize_records(records)) == records


@given(st.text() | st.sampled_from(UNSAFE_NAMES))
def test_stored_name_becomes_one_safe_path_component(stored_name):
    name = Secret.from_record(*parse_records(serialize_records([Record(b"", stored_name)]))).name
    assert (Path("/out") / name).resolve().parent == Path("/out")
    assert len(name.encode()) <= 240
    assert not any(character < " " or character in "\x7f\x9b\u202e" for character in name)


@pytest.mark.parametrize(
    ("declared_bytes", "error", "reason"), [(2**30 + 1, DoesNotFitError, "1 GiB"), (10**4, DamagedError, "modified")]
)
def test_decompression_bomb_is_refused(declared_bytes, error, reason):
    bomb = zlib.compress(bytes(10**6), wbits=-15)
    with pytest.raises(error, match=reason):
        parse_records(struct.pack(">BHII", 0, 0, len(bomb), declared_bytes) + bomb)


def test_every_truncation_of_a_record_is_damage():
    payload = serialize_records([Record(bytes(99), "name")])
    for length in range(1, len(payload)):
        with pytest.raises(DamagedError, match="modified"):
            parse_records(payload[:length])
