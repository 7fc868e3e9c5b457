/** The images that Hide or Colorize made. */

/**
 * @import {EmbedResponse, StegoImage} from "../model/protocol.js"
 * @import {EmbedMode, State} from "../model/types.js"
 */
import { createElement as h } from "../lib/dom.js";
import { saveFile } from "../lib/files.js";
import { formatCount, formatSentence, formatSize } from "../lib/format.js";
import { getObjectUrl } from "../lib/object-urls.js";
import { discardOutcome } from "../model/jobs.js";
import { isUnsavedKey, saveKey } from "../model/keys.js";
import { createDifferenceQuery, createImageQuery, readQuery } from "../model/queries.js";
import { listKeyIds, listSecrets } from "../model/requests.js";
import { getKey, updateForm } from "../model/store.js";
import { bindText, renderButton, renderCallout, renderCheckbox, renderIconButton, renderNotices } from "./controls.js";
import { renderCaption, renderChooseButton, renderToolbar } from "./images.js";

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @param {EmbedResponse} response
 */
export function renderEmbedResult(state, mode, response) {
  const [image, ...otherImages] = response.images;
  const hasSecret = listSecrets(state.forms[mode]).length > 0;
  const isSingle = image && otherImages.length === 0;
  return h(
    "section.stack",
    { id: "result", key: "result", tabindex: -1, "aria-label": "Result" },
    renderToolbar(
      hasSecret ? "Hidden and verified" : "Colorized",
      mode === "colorize" && renderButton("drop", "Edit colors", () => discardOutcome(mode)),
      renderChooseButton(mode, "New photo"),
    ),
    renderUnsavedKeys(state, mode),
    h(
      hasSecret || response.notices.length > 0 ? "div.with-sidebar" : "div",
      {},
      h(
        "div.stack",
        {},
        isSingle ? renderComparison(state, mode, image) : h("div.gallery", {}, response.images.map(renderPart)),
        mode === "hide" && isSingle && renderDifference(state),
      ),
      h(
        "div.stack",
        {},
        hasSecret && renderFigures(state, mode, response),
        renderNotices(response.notices),
        hasSecret && renderCallout("neutral", {}, describeSending(state, mode, response.images.length)),
      ),
    ),
  );
}

/**
 * The stego file itself is the only element under the pointer, so saving or dragging any part of it yields that file.
 * @param {State} state
 * @param {EmbedMode} mode
 * @param {StegoImage} image
 */
function renderComparison(state, mode, { name, content }) {
  const { images, comparison } = state.forms[mode];
  const cover = images[0] && readQuery(state, createImageQuery(mode, images[0])).response;
  const slider = h("input", {
    type: "range",
    "aria-label": "Percentage that shows the result",
    ...bindText(String(comparison), (text) => updateForm(mode, { comparison: Number(text) })),
  });
  return h(
    "figure.card.single",
    {},
    h(
      "div.frame",
      {},
      h(
        "div.canvas",
        { style: { "--ratio": String(cover ? cover.width / cover.height : 1), "--split": `${comparison}%` } },
        h("img", { id: "stego", src: getObjectUrl(content), alt: "The result", decoding: "async" }),
        cover &&
          comparison < 100 &&
          h("div.before", {}, h("img", { src: getObjectUrl(cover.thumbnail), alt: "The input" })),
      ),
    ),
    renderCaption(name, formatSize(content.size), h("div.row", {}, "Before", slider, "After")),
  );
}

/** @param {StegoImage} image */
function renderPart({ name, content, digest }) {
  return h(
    "figure.card",
    { key: digest },
    h("div.frame", {}, h("img", { src: getObjectUrl(content), alt: name, loading: "lazy", decoding: "async" })),
    renderCaption(
      name,
      formatSize(content.size),
      renderIconButton("download", `Download ${name}`, () => saveFile(name, content)),
    ),
  );
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @param {EmbedResponse} response
 */
function renderFigures(state, mode, { images, secretBytes, isDiscreet, lossyCopies }) {
  const psnrs = mode === "hide" ? images.flatMap(({ psnr }) => psnr ?? []) : [];
  const figures = [
    ["Secret", formatSize(secretBytes)],
    ["Secrecy", isDiscreet ? "Discreet" : "Detectable"],
    ...(psnrs.length > 0 ? [["Photo quality", `${Math.min(...psnrs).toFixed(1)} dB`]] : []),
    ...(mode === "colorize" ? [["Seed", String(state.forms.colorize.seed)]] : []),
    ...lossyCopies.map(({ name, psnr }) => [`Copy of ${name}`, `${psnr.toFixed(1)} dB`]),
  ];
  return h(
    "dl.card.figures",
    {},
    figures.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))),
  );
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @param {number} imageCount
 */
function describeSending(state, mode, imageCount) {
  const advice =
    state.forms[mode].channel === "chat"
      ? "Send it like any photo. Cropping it or stamping a logo on it destroys the secret."
      : "Send it as a file or attachment. An app that recompresses photos destroys the secret.";
  return imageCount > 1
    ? `Revealing takes all ${formatCount(imageCount, "image")}. ${advice.replace("Send it", "Send each")}`
    : advice;
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
function renderUnsavedKeys(state, mode) {
  const ids = listKeyIds(state, mode).filter((id) => isUnsavedKey(getKey(state, id)));
  const saveButton = renderButton("download", "Save the passphrase", () => ids[0] && saveKey(ids[0]));
  const text = h("span", {}, "A generated passphrase is not saved yet. Nothing else reveals this secret.");
  return ids.length > 0 && renderCallout("warning", {}, h("div.row.spread", {}, text, saveButton));
}

/** @param {State} state */
function renderDifference(state) {
  const { showsDifference } = state.forms.hide;
  const { response, error } = readQuery(state, createDifferenceQuery(state));
  const update = (/** @type {boolean} */ isChecked) => updateForm("hide", { showsDifference: isChecked });
  const image = response && h("img", { src: getObjectUrl(response.image), alt: "The amplified difference" });
  const details = response ? `Amplified ${response.gain} times` : formatSentence(error?.message ?? "");
  return h(
    "div.stack",
    {},
    renderCheckbox("Show where the photo changed", showsDifference, update),
    showsDifference &&
      h(
        "figure.card.single",
        {},
        h("div.frame", { "aria-busy": !response && !error }, image),
        renderCaption("Difference", details),
      ),
  );
}
