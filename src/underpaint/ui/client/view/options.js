/** The options that most users leave alone. */

/**
 * @import {Method} from "../model/protocol.js"
 * @import {EmbedMode, State} from "../model/types.js"
 */
import { createElement as h } from "../lib/dom.js";
import { updateForm } from "../model/store.js";
import { bindText, renderCheckbox, renderRadio } from "./controls.js";

/** @type {{method: Method, label: string, description: string}[]} */
const METHODS = [
  { method: "exact", label: "Exact", description: "Every byte comes back." },
  { method: "fit", label: "Compress images to fit", description: "Exact where possible, otherwise close copies." },
  { method: "sdrnn", label: "SDRNN network", description: "Close copies of images. PNG only, not encrypted." },
];

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
export function renderOptions(state, mode) {
  const { showsOptions, maxSize, keepsMetadata, channel } = state.forms[mode];
  /** @param {MouseEvent} event */
  const toggleOptions = (event) => {
    event.preventDefault();
    updateForm(mode, { showsOptions: !showsOptions });
  };
  const psnrField = h("input", {
    type: "number",
    step: "any",
    placeholder: channel === "chat" ? "Automatic" : "40",
    disabled: channel === "chat",
    ...bindText(state.forms.hide.psnr, (psnr) => updateForm("hide", { psnr })),
  });
  const sizeField = h("input", {
    type: "number",
    min: 1,
    placeholder: "Original",
    ...bindText(maxSize, (text) => updateForm(mode, { maxSize: text })),
  });
  return h(
    "details.options",
    { key: "options", open: showsOptions },
    h("summary", { onclick: toggleOptions }, "Options"),
    h(
      "div.stack",
      {},
      mode === "hide" && renderMethods(state),
      h(
        "div.field-pair",
        {},
        mode === "hide" && h("label.field", {}, "Minimum quality (dB)", psnrField),
        h("label.field", {}, "Longest side (pixels)", sizeField),
      ),
      renderCheckbox("Keep metadata, such as date and location", keepsMetadata, (isChecked) =>
        updateForm(mode, { keepsMetadata: isChecked }),
      ),
    ),
  );
}

/** @param {State} state */
function renderMethods(state) {
  const choices = METHODS.map(({ method, label, description }) =>
    h(
      "label.checkbox",
      {},
      renderRadio("method", state.forms.hide.method === method, () => updateForm("hide", { method })),
      h("span", {}, label, h("span.note", {}, description)),
    ),
  );
  return h("div.stack", { role: "radiogroup", "aria-label": "Method" }, choices);
}
