"""Assign the secrets to the recipients that the `key` and `recipients` arguments name."""

import os
from collections.abc import Sequence
from pathlib import Path

from underpaint.api.keys import Key, Keys, list_keys, read_key_texts
from underpaint.container.header import MAX_HEADER_SLOTS
from underpaint.container.records import check_data_size
from underpaint.container.writer import RecipientGroups, count_header_slots
from underpaint.crypto.key_checks import check_robust_passphrase, list_passphrase_notices
from underpaint.crypto.key_files import is_asymmetric_key, parse_recipients, read_key_file
from underpaint.crypto.keys import Recipient
from underpaint.crypto.passphrase import Passphrase
from underpaint.errors import DoesNotFitError, UsageError
from underpaint.secret import Secret


def group_secrets(
    secrets: Sequence[Secret], key: Keys | None, recipients: Keys | None, is_robust: bool
) -> tuple[list[list[Secret]], RecipientGroups]:
    """Give each recipient exactly one payload. Recipients of the same secrets share theirs."""
    indices_by_recipient: dict[Recipient, dict[int, None]] = {}
    for index, secret_recipients in enumerate(_assign_recipients(len(secrets), key, recipients)):
        for recipient in secret_recipients:
            indices_by_recipient.setdefault(recipient, {})[index] = None
    recipients_by_indices: dict[tuple[int, ...], list[Recipient]] = {}
    for recipient, indices in indices_by_recipient.items():
        recipients_by_indices.setdefault(tuple(indices), []).append(recipient)
    recipient_groups = list(recipients_by_indices.values())
    check_data_size(sum(len(secret.data) for secret in secrets), "the total size of the secrets")
    if is_robust:
        _check_robust_keys(list(indices_by_recipient))
    if count_header_slots(recipient_groups) > MAX_HEADER_SLOTS:
        raise DoesNotFitError(
            f"an image takes up to {MAX_HEADER_SLOTS} keys, or {MAX_HEADER_SLOTS - 1} if any is a public key",
            "give several secrets the same key",
        )
    return [[secrets[index] for index in indices] for indices in recipients_by_indices], recipient_groups


def list_key_notices(groups: RecipientGroups) -> list[str]:
    return list_passphrase_notices([key.text for group in groups for key in group if isinstance(key, Passphrase)])


def _assign_recipients(secret_count: int, key: Keys | None, recipients: Keys | None) -> list[list[Recipient]]:
    if public_keys := list_keys(recipients):
        if list_keys(key):
            raise UsageError("both keys and recipients were given", "use one or the other; a public key is a key too")
        return [[recipient for item in public_keys for recipient in _read_recipients(item)]] * secret_count
    texts = read_key_texts(key)
    if len(texts) not in (1, secret_count):
        raise UsageError(f"{len(texts)} keys were given for {secret_count} secret(s)", "give one key, or one for each")
    return [parse_recipients(text) for text in texts] * (secret_count // len(texts))


def _read_recipients(item: Key) -> list[Recipient]:
    if isinstance(item, str) and (is_asymmetric_key(item) or not os.path.lexists(item)):
        text, name = item, "a recipient"
    else:
        text, name = read_key_file(Path(item)), os.fspath(item)
    if not is_asymmetric_key(text):  # it may be a passphrase, so the message does not repeat it
        raise UsageError(f"{name} is neither a public key nor a file of them", "use an age1… or ssh-ed25519 key")
    return parse_recipients(text)


def _check_robust_keys(recipients: Sequence[Recipient]) -> None:
    if len(recipients) > 1:
        raise UsageError(f"a robust image takes one key, not {len(recipients)}", "make an image for each")
    if isinstance(recipients[0], Passphrase):
        check_robust_passphrase(recipients[0].text)
