/** Derive each mode's request from the state, and match outcomes with it. */

/**
 * @import {EmbedRequest, RequestOf} from "./protocol.js"
 * @import {EmbedForm, EmbedMode, Mode, Outcome, State} from "./types.js"
 */
import { computeFingerprint } from "../lib/messages.js";
import { getKey } from "./store.js";

/** @type {{[Name in Mode]: (state: State) => RequestOf<Name> | null}} */
const REQUEST_BUILDERS = {
  hide: (state) => ({
    ...buildEmbedRequest(state, "hide"),
    covers: state.forms.hide.images.map((image) => image.file),
    method: state.forms.hide.method,
    psnr: getPsnr(state),
  }),
  colorize: (state) => {
    const { images, seed, saturation, hints } = state.forms.colorize;
    if (!images[0]) return null;
    return { ...buildEmbedRequest(state, "colorize"), image: images[0].file, seed, saturation, hints };
  },
  reveal: (state) => ({
    images: state.forms.reveal.images.map((image) => image.file),
    keys: listKeyIds(state, "reveal").map((id) => getKey(state, id).text),
    keyPassphrase: state.forms.reveal.keyPassphrase,
  }),
};

/**
 * @template {Mode} Name
 * @param {State} state
 * @param {Name} mode
 * @returns {RequestOf<Name> | null}
 */
export function buildRequest(state, mode) {
  return REQUEST_BUILDERS[mode](state);
}

/**
 * Return the last job's outcome, unless the form has changed since, so that a download never differs from the form.
 * @template {Mode} Name
 * @param {State} state
 * @param {Name} mode
 * @returns {Partial<Outcome<Name>>}
 */
export function getOutcome(state, mode) {
  const outcome = state.outcomes[mode];
  const request = outcome && buildRequest(state, mode);
  return request && outcome.fingerprint === computeFingerprint(request) ? outcome : {};
}

/**
 * Return the secrets without the text fields that were left empty.
 * @param {EmbedForm} form
 */
export function listSecrets(form) {
  return form.secrets.filter(({ input }) => input.kind !== "text" || input.text !== "");
}

/**
 * Return the ids of the keys that the mode's request uses.
 * @param {State} state
 * @param {Mode} mode
 */
export function listKeyIds(state, mode) {
  if (mode === "reveal") return state.forms.reveal.keyIds;
  const form = state.forms[mode];
  const secrets = listSecrets(form);
  if (form.protection === "recipients" || secrets.length === 0) return [];
  return hasKeyPerSecret(form) ? secrets.map((secret) => secret.id) : [mode];
}

/** @param {EmbedForm} form */
export function hasKeyPerSecret(form) {
  return form.hasKeyPerSecret && form.protection === "passphrase";
}

/**
 * The robust mode sets its own strength.
 * @param {State} state
 */
export function getPsnr(state) {
  return state.forms.hide.channel === "chat" ? null : parseNumber(state.forms.hide.psnr);
}

/** @param {EmbedForm} form */
export function getMaxSize(form) {
  const maxSize = parseNumber(form.maxSize);
  return maxSize && Math.round(maxSize);
}

/** @param {EmbedForm} form */
export function getRecipients(form) {
  return form.protection === "recipients" && listSecrets(form).length > 0 ? form.recipients.trim() : "";
}

/** @param {string} text */
function parseNumber(text) {
  return text === "" ? null : Number(text);
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @returns {EmbedRequest}
 */
function buildEmbedRequest(state, mode) {
  const form = state.forms[mode];
  const secrets = listSecrets(form).map((secret) => secret.input);
  return {
    secrets,
    keys: listKeyIds(state, mode).map((id) => getKey(state, id).text),
    recipients: getRecipients(form),
    channel: secrets.length > 0 ? form.channel : null,
    maxSize: getMaxSize(form),
    keepsMetadata: form.keepsMetadata,
    allowsReplacement: form.allowsReplacement,
  };
}
