/** The input images: choosing them, and what is known of each. */

/**
 * @import {Child} from "../lib/dom.js"
 * @import {ImageResponse} from "../model/protocol.js"
 * @import {EmbedMode, InputImage, Mode, State} from "../model/types.js"
 */
import { createElement as h } from "../lib/dom.js";
import { pickDirectory, pickFiles } from "../lib/files.js";
import { formatCount, formatSentence, formatSize } from "../lib/format.js";
import { getObjectUrl } from "../lib/object-urls.js";
import { loadImages, removeImage } from "../model/inputs.js";
import { createImageQuery, readQuery } from "../model/queries.js";
import { getOutcome } from "../model/requests.js";
import { updateForm } from "../model/store.js";
import { holdsEarlierSecret } from "../model/validation.js";
import { renderButton, renderCallout, renderCheckbox, renderIconButton, renderNotices } from "./controls.js";
import { renderIcon } from "./icons.js";

const INTRODUCTIONS = {
  hide: {
    title: "Hide a secret in a photo",
    summary: "Text, files or directories are encrypted and stored in changes too small to see.",
    prompt: "Drop a photo here",
    note: "Several photos share a secret that is too large for one.",
  },
  colorize: {
    title: "Colorize a gray photo",
    summary: "A neural network proposes colors, you choose among them, and the colors can carry a secret.",
    prompt: "Drop a gray photo here",
    note: "A color photo is converted to gray first.",
  },
  reveal: {
    title: "Reveal a hidden secret",
    summary: "The image and the key are all that it takes to get the secret back.",
    prompt: "Drop the image here",
    note: "If the secret was split, add all its images, in any order.",
  },
};

/** @param {Mode} mode */
export function renderDropZone(mode) {
  const { title, summary, prompt, note } = INTRODUCTIONS[mode];
  const label = { hide: "Choose photos", colorize: "Choose a photo", reveal: "Choose images" }[mode];
  return h(
    "div.introduction",
    { key: "introduction" },
    h("h1", {}, title),
    h("p.summary", {}, summary),
    h(
      "div.drop-zone",
      {},
      renderIcon("image"),
      h("p.prompt", {}, prompt),
      h(
        "div.row",
        {},
        renderChooseButton(mode, label, "button strong"),
        mode !== "colorize" &&
          renderButton("directory", "Choose a directory", async () => loadImages(mode, await pickDirectory())),
      ),
      h("p.note", {}, note),
    ),
  );
}

/**
 * @param {State} state
 * @param {Mode} mode
 */
export function renderImages(state, mode) {
  const { images } = state.forms[mode];
  const { response } = getOutcome(state, mode);
  const noun = mode === "reveal" ? "image" : "photo";
  const addImages = async () => loadImages(mode, await pickFiles({ multiple: true }), { append: true });
  return h(
    "div.stack",
    { key: "images" },
    renderToolbar(
      images.length === 1
        ? { hide: "Cover photo", colorize: "", reveal: "Image" }[mode]
        : formatCount(images.length, noun),
      renderChooseButton(mode, "Replace"),
      renderButton("plus", mode === "reveal" ? "Add images" : "Add photos", addImages),
    ),
    mode === "reveal" ? renderDiagnosis(state) : renderReplacementWarning(state, mode),
    mode === "hide" &&
      images.length > 1 &&
      h("p.note", {}, "The secret is split over these photos. Revealing it takes all of them."),
    h(
      images.length > 1 || response ? "div.gallery" : "div.single",
      {},
      images.map((image) => renderImageCard(state, mode, image)),
    ),
    renderImageNotices(state, mode),
  );
}

/**
 * @param {string} title
 * @param {Child[]} controls
 */
export function renderToolbar(title, ...controls) {
  return h("div.toolbar", {}, h("h1", {}, title), h("div.row", {}, controls));
}

/**
 * @param {Mode} mode
 * @param {string} label
 * @param {string} [className]
 */
export function renderChooseButton(mode, label, className = "button") {
  const chooseImages = async () => loadImages(mode, await pickFiles({ multiple: mode !== "colorize" }));
  return renderButton("upload", label, chooseImages, { id: "choose-images", class: className });
}

/**
 * @param {State} state
 * @param {Mode} mode
 * @param {InputImage} image
 */
export function renderImageCard(state, mode, image) {
  const { name, content } = image.file;
  const { response, error } = readQuery(state, createImageQuery(mode, image));
  const details = response ? describeImage(response) : formatSize(content.size);
  return h(
    "figure.card",
    { key: image.id },
    error &&
      renderCallout("danger", { role: "alert" }, h("p", {}, formatSentence(error.message)), formatSentence(error.hint)),
    !error &&
      h(
        "div.frame",
        { "aria-busy": !response },
        response && h("img", { src: getObjectUrl(response.thumbnail), alt: name }),
      ),
    renderCaption(
      name,
      details,
      renderIconButton("close", `Remove ${name}`, () => removeImage(mode, image.id)),
    ),
  );
}

/**
 * @param {string} name
 * @param {string} details
 * @param {Child[]} controls
 */
export function renderCaption(name, details, ...controls) {
  return h(
    "figcaption.caption",
    {},
    h("div", {}, h("bdi.name", { title: name }, name), h("span.note", {}, details)),
    controls,
  );
}

/**
 * @param {State} state
 * @param {Mode} mode
 */
export function renderImageNotices(state, mode) {
  const responses = state.forms[mode].images.map((image) => readQuery(state, createImageQuery(mode, image)).response);
  return mode !== "reveal" && renderNotices(responses.flatMap((response) => response?.notices ?? []));
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
export function renderReplacementWarning(state, mode) {
  const update = (/** @type {boolean} */ allowsReplacement) => updateForm(mode, { allowsReplacement });
  return (
    holdsEarlierSecret(state, mode) &&
    renderCallout(
      "warning",
      { role: "alert" },
      h("p", {}, "This image already holds a secret. The new image will not keep it."),
      renderCheckbox("Overwrite earlier secrets", state.forms[mode].allowsReplacement, update, { id: "replace" }),
    )
  );
}

/**
 * Return the one image in which Reveal found nothing, with what is known of it.
 * @param {State} state
 * @param {Mode} mode
 */
export function getDiagnosedImage(state, mode) {
  const [image, ...otherImages] = state.forms[mode].images;
  const { error } = getOutcome(state, mode);
  if (error?.type !== "NothingFoundError" || !image || otherImages.length > 0) return null;
  const { response } = readQuery(state, createImageQuery(mode, image));
  return response && { image, response, error };
}

/**
 * The key is only one of the possible causes, so the file comes first.
 * @param {State} state
 */
function renderDiagnosis(state) {
  const diagnosed = getDiagnosedImage(state, "reveal");
  if (!diagnosed) return null;
  const { image, response, error } = diagnosed;
  const explanation = response.isLossy
    ? "Its format is lossy. If an app recompressed or resized it, only a secret hidden for “Chat app or social site” " +
      "survives: ask for the original, sent as a file. Otherwise the key is wrong, or there is no secret."
    : "Its format is lossless. If it is the original, and not a screenshot or an edited copy, the key is wrong or " +
      "there is no secret.";
  const facts = h("strong", {}, h("bdi", {}, image.file.name), ` is a ${describeImage(response)}.`);
  return renderCallout(
    "danger",
    { id: "diagnosis" },
    h("p", {}, facts),
    h("p", {}, explanation),
    h("p", {}, formatSentence(error.message)),
  );
}

/** @param {ImageResponse} response */
function describeImage({ width, height, format }) {
  return `${width}×${height} ${format ?? "image"}`;
}
