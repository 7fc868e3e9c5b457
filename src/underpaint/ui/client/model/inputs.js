/** Actions on the images, secrets and color hints of a form. */

/**
 * @import {Directory} from "../lib/files.js"
 * @import {SecretInput} from "./protocol.js"
 * @import {EmbedMode, InputImage, Mode} from "./types.js"
 */
import { focusElement } from "../lib/dom.js";
import { computeDigest } from "../lib/files.js";
import { listSecrets } from "./requests.js";
import { createSecret, DEFAULT_COLORS, getState, showToast, updateForm } from "./store.js";

/** Which files of a directory are images. Browsers give no media type for some of them. */
const IMAGE_NAME_PATTERN = /^[^.].*\.(avif|bmp|gif|hei[cf]|jfif|jpe?g|png|tiff?|webp)$/i;

/**
 * @param {Mode} mode
 * @param {(File | Directory)[]} items
 * @param {{append?: boolean}} [options]
 */
export async function loadImages(mode, items, { append = false } = {}) {
  const files = items.flatMap((item) => (item instanceof File ? [item] : listImageFiles(item)));
  if (files.length === 0) {
    if (items.length > 0) showToast("That directory contains no images.", true);
    return;
  }
  if (mode === "colorize" && files.length > 1) showToast("Colorize takes one photo, so the first is used.");
  /** @type {InputImage[]} */
  const images = [];
  for (const file of mode === "colorize" ? files.slice(0, 1) : files) {
    const digest = await computeDigest(file);
    images.push({ id: crypto.randomUUID(), file: { name: file.name, content: file }, digest });
  }
  setImages(mode, append ? [...getState().forms[mode].images, ...images] : images);
}

/**
 * @param {Mode} mode
 * @param {string} id
 */
export function removeImage(mode, id) {
  setImages(
    mode,
    getState().forms[mode].images.filter((image) => image.id !== id),
  );
}

/**
 * @param {EmbedMode} mode
 * @param {(File | Directory)[]} items
 */
export function addSecretFiles(mode, items) {
  if (items.length === 0) return;
  const secrets = items.map((item) =>
    createSecret(
      item instanceof File ? { kind: "file", name: item.name, content: item } : { kind: "directory", ...item },
    ),
  );
  updateForm(mode, { secrets: [...listSecrets(getState().forms[mode]), ...secrets] });
}

/** @param {EmbedMode} mode */
export function addSecretText(mode) {
  const secret = createSecret({ kind: "text", text: "" });
  updateForm(mode, { secrets: [...listSecrets(getState().forms[mode]), secret] });
  focusElement(`secret-${secret.id}`);
}

/**
 * @param {EmbedMode} mode
 * @param {string} id
 * @param {SecretInput | null} input null removes the secret
 */
export function replaceSecret(mode, id, input) {
  const { secrets } = getState().forms[mode];
  const replacement = input ? [{ id, input }] : [];
  updateForm(mode, { secrets: secrets.flatMap((secret) => (secret.id === id ? replacement : [secret])) });
}

/**
 * Set the current color at a point, given as fractions of the sides of the photo.
 * @param {{x: number, y: number}} point
 * @param {{width: number, height: number}} size
 */
export function addHint(point, { width, height }) {
  const { hints, hintColor } = getState().forms.colorize;
  const x = Math.max(0, Math.min(width - 1, Math.floor(point.x * width)));
  const y = Math.max(0, Math.min(height - 1, Math.floor(point.y * height)));
  const otherHints = hints.filter((hint) => hint.x !== x || hint.y !== y);
  updateForm("colorize", { hints: [...otherHints, { x, y, color: hintColor }], cursor: point });
}

/**
 * What was chosen or confirmed for the previous images does not carry over.
 * @param {Mode} mode
 * @param {InputImage[]} images
 */
function setImages(mode, images) {
  if (mode === "reveal") updateForm(mode, { images });
  else updateForm(mode, { images, allowsReplacement: false, hasEarlierSecret: false });
  if (mode === "colorize") updateForm(mode, DEFAULT_COLORS);
}

/** @param {Directory} directory */
function listImageFiles({ entries }) {
  return entries
    .toSorted((first, second) => first.path.localeCompare(second.path))
    .flatMap(({ content }) => (content && IMAGE_NAME_PATTERN.test(content.name) ? [content] : []));
}
