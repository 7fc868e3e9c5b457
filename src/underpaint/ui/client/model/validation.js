/** What must hold before a form is submitted. The server validates the rest. */

/** @import {EmbedMode, Key, Mode, Problem, State} from "./types.js" */
import { createImageQuery, readQuery } from "./queries.js";
import { listKeyIds, listSecrets } from "./requests.js";
import { getKey } from "./store.js";

/**
 * Return the first problem in the order of the form.
 * @param {State} state
 * @param {Mode} mode
 * @returns {Problem | undefined}
 */
export function findProblem(state, mode) {
  const { images } = state.forms[mode];
  if (images.length === 0) return { message: "Choose an image first.", elementId: "choose-images" };
  if (mode === "reveal") return findKeyProblem(state, mode);
  const unreadable = images.find((image) => readQuery(state, createImageQuery(mode, image)).error);
  if (unreadable) return { message: `Remove or replace ${unreadable.file.name}.`, elementId: "choose-images" };
  return findEmbedProblem(state, mode) ?? findSecretProblem(state, mode) ?? findKeyProblem(state, mode);
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @returns {Problem | undefined}
 */
export function findSecretProblem(state, mode) {
  const { channel, method } = state.forms.hide;
  if (mode === "colorize" && listSecrets(state.forms.colorize).length > 1) {
    return {
      message: "A colorized photo holds one secret. Remove the others, or add them as a directory.",
      elementId: "secrets",
    };
  }
  if (mode === "hide" && method === "sdrnn" && channel && channel !== "png") {
    return { message: "SDRNN needs “PNG file”. Choose that, or “Exact” under “Options”.", elementId: "channel-png" };
  }
  return undefined;
}

/**
 * Without its key, an image shows no trace of a secret. So this knows only what the page has made or been told.
 * @param {State} state
 * @param {EmbedMode} mode
 */
export function holdsEarlierSecret(state, mode) {
  const { images, hasEarlierSecret } = state.forms[mode];
  return hasEarlierSecret || images.some((image) => state.stegoDigests.includes(image.digest));
}

/**
 * A typing error in a masked passphrase would lock the secret away.
 * @param {Key} key
 */
export function needsConfirmation(key) {
  return key.source === "typed" && key.text !== "" && !key.isVisible;
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @returns {Problem | undefined}
 */
function findEmbedProblem(state, mode) {
  const form = state.forms[mode];
  if (holdsEarlierSecret(state, mode) && !form.allowsReplacement) {
    return { message: "Start from the original photo, or check “Overwrite earlier secrets”.", elementId: "replace" };
  }
  if (listSecrets(form).length === 0) {
    return mode === "hide" ? { message: "Add a secret first.", elementId: "secrets" } : undefined;
  }
  if (!form.channel) return { message: "Choose how you will send the image.", elementId: "channel-chat" };
  if (form.protection === "recipients" && !form.recipients.trim()) {
    return { message: "Paste or load a public key.", elementId: "recipients" };
  }
  return undefined;
}

/**
 * @param {State} state
 * @param {Mode} mode
 * @returns {Problem | undefined}
 */
function findKeyProblem(state, mode) {
  for (const id of listKeyIds(state, mode)) {
    const key = getKey(state, id);
    if (!key.text.trim()) {
      const message = `Type a passphrase, or press ${mode === "reveal" ? "" : "“Generate” or "}“Load”.`;
      return { message, elementId: `key-${id}` };
    }
    if (mode !== "reveal" && needsConfirmation(key) && key.confirmation !== key.text) {
      const message = key.confirmation ? "The two passphrases differ." : "Repeat the passphrase.";
      return { message, elementId: `confirmation-${id}` };
    }
  }
  return undefined;
}
