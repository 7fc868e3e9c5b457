/** The secrets that Reveal found. Their names and text come from whoever made the image. */

/** @import {RevealedSecret, RevealResponse} from "../model/protocol.js" */
import { createElement as h } from "../lib/dom.js";
import { saveFile } from "../lib/files.js";
import { formatCount, formatSize } from "../lib/format.js";
import { getObjectUrl } from "../lib/object-urls.js";
import { copyText } from "../model/keys.js";
import { renderButton, renderNotices } from "./controls.js";
import { renderCaption, renderToolbar } from "./images.js";

const MAX_LISTED_PATHS = 200;

/** @param {RevealResponse} response */
export function renderRevealedSecrets({ secrets, margin, notices }) {
  return h(
    "section.stack",
    { id: "result", key: "result", tabindex: -1, "aria-label": "Result" },
    renderToolbar(`${formatCount(secrets.length, "secret")} revealed`),
    margin !== null && h("p.note", {}, `It survived the transfer with a margin of ${margin.toFixed(1)} dB.`),
    renderNotices(notices),
    secrets.map(renderSecret),
  );
}

/** @param {RevealedSecret} secret */
function renderSecret({ name, content, text, paths }) {
  return h(
    "figure.card.revealed",
    { key: name },
    text !== null && h("pre.message", { dir: "auto", tabindex: 0 }, text),
    paths && renderPaths(paths),
    content.type.startsWith("image/") && h("div.frame", {}, h("img", { src: getObjectUrl(content), alt: name })),
    renderCaption(
      name,
      formatSize(content.size),
      text !== null && renderButton("copy", "Copy", () => copyText(text)),
      renderButton("download", "Download", () => saveFile(name, content), { "aria-label": `Download ${name}` }),
    ),
  );
}

/** @param {string[]} paths */
function renderPaths(paths) {
  const omittedCount = paths.length - MAX_LISTED_PATHS;
  return h(
    "ul.paths",
    { tabindex: 0 },
    paths.slice(0, MAX_LISTED_PATHS).map((path) => h("li", {}, path)),
    omittedCount > 0 && h("li", {}, `… and ${omittedCount} more`),
  );
}
