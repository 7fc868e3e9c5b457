import pytest
from cryptography.exceptions import InvalidTag

from underpaint.crypto.key_schedule import KeySchedule


def test_subkey_refuses_a_second_message():
    key_schedule = KeySchedule(bytes(32))
    key_schedule.encrypt_message("body", b"first")
    key_schedule.encrypt_message("header", b"first")
    with pytest.raises(RuntimeError, match="nonce would repeat"):
        key_schedule.encrypt_message("body", b"second")


def test_ciphertext_is_bound_to_purpose_and_associated_data():
    key_schedule = KeySchedule(bytes(32))
    ciphertext = key_schedule.encrypt_message("body", b"text", b"size")
    assert key_schedule.decrypt_message("body", ciphertext, b"size") == b"text"
    for purpose, associated_data in [("header", b"size"), ("body", b"other")]:
        with pytest.raises(InvalidTag):  # it has no message
            key_schedule.decrypt_message(purpose, ciphertext, associated_data)
