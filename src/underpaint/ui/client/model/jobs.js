/** Submit a form, follow its progress, and record the outcome. */

/**
 * @import {ErrorResponse, NamedFile, Progress, StegoImage} from "./protocol.js"
 * @import {EmbedMode, Mode} from "./types.js"
 */
import { focusElement } from "../lib/dom.js";
import { saveFile } from "../lib/files.js";
import { computeFingerprint } from "../lib/messages.js";
import { createIdentityKey } from "./keys.js";
import { selectTab } from "./navigation.js";
import { buildRequest, getOutcome, getRecipients, listKeyIds } from "./requests.js";
import { fetchProgress, sendOrReport, sendRequest } from "./server.js";
import { getKey, getState, updateForm, updateKey, updateState } from "./store.js";
import { findProblem } from "./validation.js";

const POLL_INTERVAL_MS = 250;
const REMEDIES_UNDER_OPTIONS = ["LOWER_PSNR", "FIT_IMAGES", "USE_CODED_METHOD"];

/** @type {Map<Mode, AbortController>} */
const controllers = new Map();

/** @param {Mode} mode */
export async function submitForm(mode) {
  if (controllers.has(mode)) return;
  const problem = findProblem(getState(), mode);
  const request = buildRequest(getState(), mode);
  updateState({ problems: { [mode]: problem } });
  if (problem) focusElement(problem.elementId);
  if (problem || !request) return;

  const previousFocus = document.activeElement;
  const jobId = crypto.randomUUID();
  const controller = new AbortController();
  controllers.set(mode, controller);
  discardOutcome(mode);
  setProgress(mode, { task: "", fraction: null });
  focusElement("submit");
  void pollProgress(mode, jobId, controller.signal);
  const outcome = await sendRequest(mode, request, { signal: controller.signal, jobId });
  controller.abort();
  controllers.delete(mode);

  const { outcomes, progress, isConnected } = getState();
  // The page has its own message for a lost connection, which ends with it.
  const record = isConnected || outcome.response ? { fingerprint: computeFingerprint(request), ...outcome } : undefined;
  updateState({
    outcomes: { ...outcomes, [mode]: record },
    progress: { ...progress, [mode]: undefined },
  });
  if (outcome.error) showRemedyControls(mode, outcome.error);
  if (outcome.response) recordStegoDigests(mode, outcome.response);
  if (getState().tab === mode) directAttention(outcome.response ? null : previousFocus, outcome.error);
}

/** @param {Mode} mode */
export function cancelJob(mode) {
  controllers.get(mode)?.abort();
}

/** @param {Mode} mode */
export function discardOutcome(mode) {
  updateState({ outcomes: { ...getState().outcomes, [mode]: undefined } });
}

/**
 * Download one file as it is, or several as a ZIP file.
 * @param {NamedFile[]} files
 * @param {string} archiveName
 */
export async function downloadFiles(files, archiveName) {
  const [file, ...otherFiles] = files;
  if (file && otherFiles.length === 0) return saveFile(file.name, file.content);
  const archive = await sendOrReport("archive", { files: files.map(({ name, content }) => ({ name, content })) });
  if (archive) saveFile(archiveName, archive.content);
}

/**
 * Open the result in the Reveal tab, and reveal it at once if this page has its keys.
 * @param {EmbedMode} mode
 */
export async function revealResult(mode) {
  const state = getState();
  const images = getOutcome(state, mode).response?.images ?? [];
  const keys = listKeyIds(state, mode).map((id) => getKey(state, id));
  if (state.keyPair && getRecipients(state.forms[mode]).includes(state.keyPair.recipient)) {
    keys.push(createIdentityKey(state.keyPair));
  }
  const keyIds = keys.map((key) => {
    const id = crypto.randomUUID();
    updateKey(id, { ...key, isExported: true });
    return id;
  });
  updateForm("reveal", {
    images: images.map(({ name, content, digest }) => ({ id: crypto.randomUUID(), file: { name, content }, digest })),
    keyIds: keyIds.length > 0 ? keyIds : state.forms.reveal.keyIds,
  });
  selectTab("reveal");
  await submitForm("reveal");
}

/**
 * @param {Mode} mode
 * @param {Progress} progress
 */
function setProgress(mode, progress) {
  updateState({ progress: { ...getState().progress, [mode]: progress } });
}

/**
 * @param {Mode} mode
 * @param {string} jobId
 * @param {AbortSignal} signal
 */
async function pollProgress(mode, jobId, signal) {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    const progress = signal.aborted ? null : await fetchProgress(jobId);
    if (!progress || signal.aborted) return;
    setProgress(mode, progress);
  }
}

/**
 * Put the controls that the error's hint names on the screen.
 * @param {Mode} mode
 * @param {ErrorResponse} error
 */
function showRemedyControls(mode, { remedies }) {
  if (mode === "reveal") {
    if (remedies.includes("PROVIDE_KEY_PASSPHRASE")) updateForm(mode, { needsKeyPassphrase: true });
    return;
  }
  if (remedies.includes("REPLACE_SECRET")) updateForm(mode, { hasEarlierSecret: true });
  if (remedies.some((remedy) => REMEDIES_UNDER_OPTIONS.includes(remedy))) updateForm(mode, { showsOptions: true });
}

/**
 * @param {Mode} mode
 * @param {{images: StegoImage[], secretBytes: number} | {secrets: unknown}} response
 */
function recordStegoDigests(mode, response) {
  const { forms, stegoDigests } = getState();
  if ("secretBytes" in response && response.secretBytes === 0) return;
  const images = "images" in response ? response.images : forms[mode].images;
  updateState({ stegoDigests: [...stegoDigests, ...images.map((image) => image.digest)] });
}

/**
 * Locking the form took the focus away. After a failure it returns, and after a success it moves to the result.
 * @param {Element | null} previousFocus
 * @param {ErrorResponse | undefined} error
 */
function directAttention(previousFocus, error) {
  if (error?.remedies.includes("PROVIDE_KEY_PASSPHRASE")) focusElement("key-passphrase");
  else if (previousFocus instanceof HTMLElement) previousFocus.focus({ preventScroll: true });
  else document.getElementById("result")?.focus({ preventScroll: true });
  document.querySelector("#diagnosis, #replace")?.scrollIntoView({ block: "nearest" });
  document.getElementById("result")?.scrollIntoView({ block: "start" });
}
