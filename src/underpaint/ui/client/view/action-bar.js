/** The bar that stays in view: capacity, progress or the error, and the next action. */

/**
 * @import {NamedFile, Progress} from "../model/protocol.js"
 * @import {Mode, State} from "../model/types.js"
 */
import { createElement as h } from "../lib/dom.js";
import { formatCount, formatSentence, formatSize, sumValues } from "../lib/format.js";
import { assessCapacity } from "../model/capacity.js";
import { cancelJob, downloadFiles, revealResult } from "../model/jobs.js";
import { getOutcome, listSecrets } from "../model/requests.js";
import { renderButton } from "./controls.js";
import { renderIcon } from "./icons.js";
import { getDiagnosedImage } from "./images.js";

const NOTHING_FOUND = { message: "nothing was found", hint: "the note above the image says what is known of the file" };
const LABELS = {
  hide: { action: "Hide the secret", activity: "Hiding" },
  colorize: { action: "Colorize the photo", activity: "Colorizing" },
  reveal: { action: "Reveal the secret", activity: "Revealing" },
};

/**
 * @param {State} state
 * @param {Mode} mode
 */
export function renderActionBar(state, mode) {
  const progress = state.progress[mode];
  const { response, error } = getOutcome(state, mode);
  const files = response && ("images" in response ? response.images : response.secrets);
  const isDetectable = response !== undefined && "isDiscreet" in response && !response.isDiscreet;
  const problem = state.problems[mode];
  const failure = problem
    ? { message: problem.message, hint: "" }
    : getDiagnosedImage(state, mode)
      ? NOTHING_FOUND
      : error;
  const status = progress
    ? renderProgress(mode, progress)
    : files
      ? renderSummary(files, isDetectable)
      : renderCapacity(state, mode);
  return h(
    "div.action-bar",
    {},
    h(
      "div.messages",
      {},
      h("div", { id: "error", role: "alert" }, failure && renderFailure(failure)),
      h("div", { id: "status", role: "status" }, !failure && status),
    ),
    h("div.row", {}, files ? renderResultButtons(state, mode, files) : renderSubmitButtons(mode, progress)),
  );
}

/** @param {{message: string, hint: string}} failure */
function renderFailure({ message, hint }) {
  const text = h("p", {}, h("strong", {}, formatSentence(message)), hint && ` ${formatSentence(hint)}`);
  return h("div.verdict.danger", {}, renderIcon("alert"), text);
}

/**
 * @param {Mode} mode
 * @param {Progress} progress
 */
function renderProgress(mode, { task, fraction }) {
  const label = `${LABELS[mode].activity}${task && `: ${task}`}…`;
  const style = { "--fraction": String(fraction ?? 0) };
  const percentage = fraction === null ? null : Math.round(100 * fraction);
  const bar = h("div.meter", { role: "progressbar", "aria-label": label, "aria-valuenow": percentage, style });
  return h("div.gauge", {}, h("p", {}, label), bar);
}

/**
 * @param {NamedFile[]} files
 * @param {boolean} isDetectable
 */
function renderSummary(files, isDetectable) {
  const size = formatSize(sumValues(files.map(({ content }) => content.size)));
  const text = `Ready: ${formatCount(files.length, "file")}, ${size}.${isDetectable ? " A detector may find the secret." : ""}`;
  return h(`div.verdict.${isDetectable ? "warning" : "success"}`, {}, renderIcon("check"), h("p", {}, text));
}

/**
 * @param {State} state
 * @param {Mode} mode
 */
function renderCapacity(state, mode) {
  if (mode === "reveal") return h("p.note", {}, "The method is detected from the image.");
  const { tone, text, usage, fraction } = assessCapacity(state, mode);
  return h(
    `div.gauge.${tone}`,
    {},
    h("p", {}, usage && h("strong", {}, `${usage}. `), text),
    fraction !== undefined && h("div.meter", { style: { "--fraction": String(fraction) } }),
  );
}

/**
 * @param {Mode} mode
 * @param {Progress | undefined} progress
 */
function renderSubmitButtons(mode, progress) {
  return [
    progress && renderButton(null, "Cancel", () => cancelJob(mode), { key: "cancel" }),
    // A disabled button could not hold the focus while the form is locked.
    h(
      "button.button.primary",
      { id: "submit", key: "submit", "aria-disabled": Boolean(progress) },
      LABELS[mode].action,
    ),
  ];
}

/**
 * @param {State} state
 * @param {Mode} mode
 * @param {NamedFile[]} files
 */
function renderResultButtons(state, mode, files) {
  const format = mode === "reveal" ? "" : files[0]?.content.type.replace("image/", " ").toUpperCase();
  const label = files.length > 1 ? "Download ZIP" : `Download${format}`;
  const archiveName = mode === "reveal" ? "secrets.zip" : "photos.zip";
  return [
    mode !== "reveal" &&
      listSecrets(state.forms[mode]).length > 0 &&
      renderButton("eye", "Check in Reveal", () => revealResult(mode), { key: "check" }),
    renderButton("download", label, () => downloadFiles(files, archiveName), {
      id: "download",
      key: "download",
      class: "button primary",
    }),
  ];
}
