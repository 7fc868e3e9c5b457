"""The wire format of requests and responses: a 32-bit length, that many bytes of JSON, then the attachments.

Base64 would cost time on large images, and multipart parsers spool to disk. client/lib/messages.js is the other end.
"""

import struct

import msgspec

_JSON_LENGTH = struct.Struct(">I")


class Attachment:
    """Bytes that travel after the JSON, and that the client holds as a Blob."""

    def __init__(self, content: bytes, media_type: str = "application/octet-stream") -> None:
        self.content = content
        self.media_type = media_type


class _Reference(msgspec.Struct, rename="camel"):
    """What stands for an attachment in the JSON. The offset counts from the end of the JSON."""

    attachment_offset: int
    length: int
    media_type: str = ""


def decode_message[T](body: bytes, message_type: type[T]) -> T:
    """Parse and validate `body`, or raise `msgspec.DecodeError`."""
    json_end = _JSON_LENGTH.size + int.from_bytes(body[: _JSON_LENGTH.size])

    def resolve_reference(_: type, fields: object) -> Attachment:
        reference = msgspec.convert(fields, _Reference)
        start = json_end + reference.attachment_offset
        if not json_end <= start <= start + reference.length <= len(body):
            raise ValueError(f"an attachment of {reference.length} bytes at offset {start} is outside the body")
        return Attachment(body[start : start + reference.length])

    return msgspec.json.decode(body[_JSON_LENGTH.size : json_end], type=message_type, dec_hook=resolve_reference)


def encode_message(message: object) -> bytes:
    attachments = []
    offset = 0

    def create_reference(attachment: Attachment) -> _Reference:
        nonlocal offset
        reference = _Reference(offset, len(attachment.content), attachment.media_type)
        attachments.append(attachment.content)
        offset += reference.length
        return reference

    fields = msgspec.json.encode(message, enc_hook=create_reference)
    return b"".join([_JSON_LENGTH.pack(len(fields)), fields, *attachments])
