/** Choosing colors: the selected candidate with its hints, the color tools, and the other candidates. */

/**
 * @import {Hint, ImageResponse} from "../model/protocol.js"
 * @import {State} from "../model/types.js"
 */
import { getInput, createElement as h } from "../lib/dom.js";
import { formatSentence } from "../lib/format.js";
import { getObjectUrl } from "../lib/object-urls.js";
import { addHint } from "../model/inputs.js";
import {
  CANDIDATES_PER_PAGE,
  createCandidatesQuery,
  createImageQuery,
  listCandidatePages,
  readQuery,
} from "../model/queries.js";
import { updateForm } from "../model/store.js";
import { bindText, renderButton, renderCallout, renderRadio } from "./controls.js";
import {
  renderChooseButton,
  renderImageCard,
  renderImageNotices,
  renderReplacementWarning,
  renderToolbar,
} from "./images.js";

const SWATCHES = {
  Red: "#c0392b",
  Orange: "#dd8a33",
  Yellow: "#e3c545",
  Green: "#4f8a3c",
  Blue: "#3468b8",
  Purple: "#7d4a9e",
  Brown: "#7a5236",
  Gray: "#8c8c8c",
};
/** @type {Record<string, [number, number]>} */
const CURSOR_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CURSOR_STEP = 0.025;

/** @param {State} state */
export function renderColorEditor(state) {
  const [image] = state.forms.colorize.images;
  if (!image) return null;
  const { response } = readQuery(state, createImageQuery("colorize", image));
  const candidates = listCandidates(state);
  const selected = candidates[state.forms.colorize.seed];
  const error = selected?.error;
  return h(
    "div.stack",
    { key: "colors" },
    renderToolbar("Choose the colors", renderChooseButton("colorize", "Replace")),
    renderReplacementWarning(state, "colorize"),
    error &&
      response &&
      renderCallout("danger", { role: "alert" }, `${formatSentence(error.message)} ${formatSentence(error.hint)}`),
    response && selected
      ? h(
          "div.with-sidebar",
          {},
          h("div.card.color-editor", {}, renderCanvas(state, response, selected), renderColorTools(state)),
          renderCandidates(state, response, candidates),
        )
      : h("div.single", {}, renderImageCard(state, "colorize", image)),
    renderImageNotices(state, "colorize"),
  );
}

/**
 * Return the candidates in the order of their seeds. While one is refreshed, it keeps its previous image.
 * @param {State} state
 */
function listCandidates(state) {
  return listCandidatePages(state).flatMap((pageIndex) => {
    const { response, error, isPending } = readQuery(state, createCandidatesQuery(state, pageIndex));
    return Array.from({ length: CANDIDATES_PER_PAGE }, (_, index) => ({
      image: response?.images[index],
      error,
      isPending,
    }));
  });
}

/** @typedef {ReturnType<typeof listCandidates>[number]} Candidate */

/**
 * @param {State} state
 * @param {ImageResponse} gray
 * @param {Candidate} candidate
 */
function renderCanvas(state, gray, candidate) {
  const { hints, cursor } = state.forms.colorize;
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    const { left, top, width, height } = getInput(event).getBoundingClientRect();
    const isFromKeyboard = event.detail === 0;
    addHint(isFromKeyboard ? cursor : { x: (event.clientX - left) / width, y: (event.clientY - top) / height }, gray);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const direction = CURSOR_DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    const x = clampFraction(cursor.x + direction[0] * CURSOR_STEP);
    const y = clampFraction(cursor.y + direction[1] * CURSOR_STEP);
    updateForm("colorize", { cursor: { x, y } });
  };
  const label = "Photo. Arrow keys move the cursor, and Enter sets the color.";
  return h(
    "div.frame",
    { "aria-busy": candidate.isPending },
    h(
      "div.canvas",
      { style: { "--ratio": String(gray.width / gray.height) } },
      h(
        "button.photo",
        { id: "photo", type: "button", "aria-label": label, onclick, onkeydown },
        candidate.image && h("img", { src: getObjectUrl(candidate.image), alt: "" }),
        h("img.luma", { src: getObjectUrl(gray.thumbnail), alt: "" }),
        h("span.cursor", { style: convertToPosition(cursor.x, cursor.y) }),
      ),
      hints.map((hint) => renderHint(hint, hints, gray)),
    ),
  );
}

/**
 * @param {Hint} hint
 * @param {Hint[]} hints
 * @param {ImageResponse} gray
 */
function renderHint(hint, hints, { width, height }) {
  const label = `Remove the color at ${hint.x}, ${hint.y}`;
  return h("button.hint", {
    key: `${hint.x},${hint.y}`,
    type: "button",
    "aria-label": label,
    title: label,
    style: { ...convertToPosition((hint.x + 0.5) / width, (hint.y + 0.5) / height), "--color": hint.color },
    onclick: () => updateForm("colorize", { hints: hints.filter((other) => other !== hint) }),
  });
}

/** @param {State} state */
function renderColorTools(state) {
  const { hintColor, hints, saturation } = state.forms.colorize;
  const selectColor = (/** @type {string} */ color) => updateForm("colorize", { hintColor: color });
  const swatches = Object.entries(SWATCHES).map(([name, color]) =>
    renderRadio("swatch", color === hintColor, () => selectColor(color), {
      class: "swatch",
      "aria-label": name,
      title: name,
      style: { "--color": color },
    }),
  );
  const slider = h("input", {
    type: "range",
    min: 0.2,
    max: 2,
    step: 0.1,
    ...bindText(String(saturation), (text) => updateForm("colorize", { saturation: Number(text) })),
  });
  return h(
    "div.color-tools",
    {},
    h("p.note", { id: "hint-help" }, "Pick a color, then click an object in the photo. Click a dot to remove it."),
    h(
      "div.row",
      { role: "radiogroup", "aria-labelledby": "hint-help" },
      swatches,
      h("input", {
        type: "color",
        "aria-label": "Custom color",
        title: "Custom color",
        ...bindText(hintColor, selectColor),
      }),
    ),
    hints.length > 0 &&
      renderButton(null, "Clear", () => updateForm("colorize", { hints: [] }), { class: "button quiet" }),
    h("label.row", {}, "Saturation", slider),
  );
}

/**
 * @param {State} state
 * @param {ImageResponse} gray
 * @param {Candidate[]} candidates
 */
function renderCandidates(state, gray, candidates) {
  const { seed: selectedSeed, pageCount } = state.forms.colorize;
  const choices = candidates.map(({ image, isPending }, seed) =>
    h(
      "label.candidate",
      { key: seed, "aria-busy": isPending },
      renderRadio("candidate", seed === selectedSeed, () => updateForm("colorize", { seed })),
      h("img", { src: getObjectUrl(image ?? gray.thumbnail), alt: `Candidate ${seed + 1}` }),
    ),
  );
  return h(
    "div.stack",
    {},
    h("div.candidates", { role: "radiogroup", "aria-label": "Candidates" }, choices),
    renderButton("plus", "More candidates", () => updateForm("colorize", { pageCount: pageCount + 1 })),
  );
}

/** @param {number} value */
function clampFraction(value) {
  return Math.max(0, Math.min(1, value));
}

/**
 * @param {number} x a fraction of the width
 * @param {number} y a fraction of the height
 */
function convertToPosition(x, y) {
  return { left: `${100 * x}%`, top: `${100 * y}%` };
}
