/** The wire format: a 32-bit length, that many bytes of JSON, then the attachments. messages.py is the other end. */

const LENGTH_BYTES = 4;

/** @type {WeakMap<Blob, number>} */
const blobIds = new WeakMap();
let blobCount = 0;

/**
 * The result refers to the blobs in `message`, so files are streamed and never copied.
 * @param {object} message
 */
export function encodeMessage(message) {
  /** @type {Blob[]} */
  const attachments = [];
  let offset = 0;
  const json = JSON.stringify(message, (_, value) => {
    if (!(value instanceof Blob)) return value;
    const reference = { attachmentOffset: offset, length: value.size };
    attachments.push(value);
    offset += value.size;
    return reference;
  });
  const fields = new Blob([json]);
  const length = new DataView(new ArrayBuffer(LENGTH_BYTES));
  length.setUint32(0, fields.size);
  return new Blob([length, fields, ...attachments]);
}

/** @param {ArrayBuffer} body */
export function decodeMessage(body) {
  const jsonEnd = LENGTH_BYTES + new DataView(body).getUint32(0);
  return JSON.parse(new TextDecoder().decode(body.slice(LENGTH_BYTES, jsonEnd)), (_, value) => {
    if (value?.attachmentOffset === undefined) return value;
    return new Blob([new Uint8Array(body, jsonEnd + value.attachmentOffset, value.length)], { type: value.mediaType });
  });
}

/**
 * Return a string that two messages share only if they have equal fields and the same blobs.
 * @param {object} message
 */
export function computeFingerprint(message) {
  return JSON.stringify(message, (_, value) => {
    if (!(value instanceof Blob)) return value;
    if (!blobIds.has(value)) blobIds.set(value, blobCount++);
    return blobIds.get(value);
  });
}
