/** Actions on passphrases, key pairs and recipients. */

/**
 * @import {KeyPairResponse} from "./protocol.js"
 * @import {EmbedMode, Key, State} from "./types.js"
 */
import { saveFile } from "../lib/files.js";
import { selectTab } from "./navigation.js";
import { sendOrReport } from "./server.js";
import { EMPTY_KEY, getKey, getState, showToast, updateForm, updateKey, updateState } from "./store.js";

/** @param {Key} key */
export function isUnsavedKey(key) {
  return key.source === "generated" && !key.isExported;
}

/**
 * Return whether closing the page would lose a key that an image or a correspondent may depend on.
 * @param {State} state
 */
export function hasUnsavedKeys({ keys, keyPair, stegoDigests }) {
  return keyPair?.isExported === false || (stegoDigests.length > 0 && Object.values(keys).some(isUnsavedKey));
}

/** @param {string} id */
export async function generateKey(id) {
  const state = getState();
  const mayBeInUse = isUnsavedKey(getKey(state, id)) && state.stegoDigests.length > 0;
  if (mayBeInUse && !confirm("The current passphrase is not saved. Replace it?")) return;
  const response = await sendOrReport("generateKey", {});
  if (response) updateKey(id, { ...EMPTY_KEY, text: response.text, source: "generated", isVisible: true });
}

/**
 * @param {string} id
 * @param {File} file
 */
export async function loadKey(id, file) {
  const response = await sendOrReport("readKey", { name: file.name, content: file });
  if (response) updateKey(id, { ...EMPTY_KEY, text: response.text, source: "loaded", label: file.name });
}

/** @param {string} id */
export async function copyKey(id) {
  if (await copyText(getKey(getState(), id).text)) updateKey(id, { isExported: true });
}

/** @param {string} id */
export function saveKey(id) {
  saveText("underpaint.key", getKey(getState(), id).text);
  updateKey(id, { isExported: true });
}

/**
 * @param {EmbedMode} mode
 * @param {File[]} files
 */
export async function loadRecipients(mode, files) {
  for (const file of files) {
    const response = await sendOrReport("readRecipients", { name: file.name, content: file });
    if (response) addRecipients(mode, response.text);
  }
}

/**
 * @param {EmbedMode} mode
 * @param {string} text public keys, one per line
 */
export function addRecipients(mode, text) {
  const lines = `${getState().forms[mode].recipients}\n${text}`.split("\n").filter((line) => line.trim());
  updateForm(mode, { recipients: [...new Set(lines)].join("\n") });
}

export async function generateKeyPair() {
  if (confirmKeyPairReplacement()) setKeyPair(await sendOrReport("generateKeyPair", {}), false);
}

/** @param {File} file */
export async function loadKeyPair(file) {
  if (!confirmKeyPairReplacement()) return;
  setKeyPair(await sendOrReport("readKeyPair", { name: file.name, content: file }), true);
}

/** @param {KeyPairResponse} keyPair */
export async function copyIdentity(keyPair) {
  if (await copyText(keyPair.identity)) setKeyPair(keyPair, true);
}

/** @param {KeyPairResponse} keyPair */
export function saveIdentity(keyPair) {
  saveText("identity.key", keyPair.identity);
  setKeyPair(keyPair, true);
}

/** @param {KeyPairResponse} keyPair */
export function revealWithIdentity(keyPair) {
  updateKey("reveal", createIdentityKey(keyPair));
  updateForm("reveal", { keyIds: ["reveal"] });
  selectTab("reveal");
}

/**
 * @param {KeyPairResponse} keyPair
 * @returns {Key}
 */
export function createIdentityKey({ identity }) {
  return { ...EMPTY_KEY, text: identity, source: "loaded", label: "Your private key" };
}

/**
 * Return whether the browser allowed it.
 * @param {string} text
 */
export async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    showToast("Copied.");
    return true;
  } catch {
    showToast("The browser denied access to the clipboard.", true);
    return false;
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
export function saveText(name, text) {
  saveFile(name, text.endsWith("\n") ? text : `${text}\n`);
}

function confirmKeyPairReplacement() {
  return getState().keyPair?.isExported !== false || confirm("The current private key is not saved. Replace it?");
}

/**
 * @param {KeyPairResponse | undefined} keyPair
 * @param {boolean} isExported
 */
function setKeyPair(keyPair, isExported) {
  if (keyPair) updateState({ keyPair: { ...keyPair, isExported } });
}
