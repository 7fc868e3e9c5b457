"""One key's subkeys for one image."""

from dataclasses import dataclass, field

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

KEY_BYTES = 32
SALT_BYTES = 16
TAG_BYTES = 16
_LABEL_PREFIX = "underpaint "  # stored data, as is every purpose
_NONCE = bytes(12)


def generate_keystream(key: bytes, length: int) -> bytes:
    """Return `length` bytes of ChaCha20 from block 0 under a zero nonce."""
    return Cipher(algorithms.ChaCha20(key, bytes(16)), None).encryptor().update(bytes(length))


def derive_key(secret: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    """Return HKDF-SHA256 of `secret` under the label of `purpose`."""
    return HKDF(hashes.SHA256(), KEY_BYTES, salt, (_LABEL_PREFIX + purpose).encode()).derive(secret)


@dataclass(frozen=True)
class KeySchedule:
    """A master key with one subkey per purpose. The nonce is zero, so a subkey may encrypt only one message."""

    master_key: bytes = field(repr=False)
    _used_purposes: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    def derive_subkey(self, purpose: str) -> bytes:
        return derive_key(self.master_key, purpose)

    def generate_keystream(self, purpose: str, length: int) -> bytes:
        return generate_keystream(self.derive_subkey(purpose), length)

    def encrypt_message(self, purpose: str, plaintext: bytes, associated_data: bytes = b"") -> bytes:
        if purpose in self._used_purposes:
            raise RuntimeError(f"the subkey {purpose!r} has already encrypted a message; the nonce would repeat")
        self._used_purposes.add(purpose)
        return ChaCha20Poly1305(self.derive_subkey(purpose)).encrypt(_NONCE, plaintext, associated_data)

    def decrypt_message(self, purpose: str, ciphertext: bytes, associated_data: bytes = b"") -> bytes:
        """Raise cryptography's InvalidTag unless `ciphertext` is what `encrypt_message` returned."""
        return ChaCha20Poly1305(self.derive_subkey(purpose)).decrypt(_NONCE, ciphertext, associated_data)
