/** The one store. Only this module assigns the state. */

/** @import {EmbedForm, Forms, Key, Mode, Secret, State} from "./types.js" */

const TOAST_DURATION_MS = 3000;
const ERROR_TOAST_DURATION_MS = 12_000;

/** @type {Key} */
export const EMPTY_KEY = {
  text: "",
  confirmation: "",
  source: "typed",
  label: "",
  isVisible: false,
  isExported: false,
};
export const DEFAULT_COLORS = { seed: 0, pageCount: 1, hints: [], cursor: { x: 0.5, y: 0.5 } };

/** @type {State} */
let state = {
  tab: "hide",
  token: "",
  isConnected: true,
  forms: {
    hide: { ...createEmbedForm(), method: "exact", psnr: "", showsDifference: false },
    colorize: { ...createEmbedForm(), ...DEFAULT_COLORS, secrets: [], saturation: 1, hintColor: "#c0392b" },
    reveal: { images: [], keyIds: ["reveal"], keyPassphrase: "", needsKeyPassphrase: false },
  },
  keys: {},
  keyPair: null,
  progress: {},
  outcomes: {},
  problems: {},
  queries: {},
  stegoDigests: [],
  toast: null,
};

/** @type {((state: State) => void)[]} */
const listeners = [];

export function getState() {
  return state;
}

/** @param {(state: State) => void} listener */
export function subscribeToState(listener) {
  listeners.push(listener);
}

/** @param {Partial<State>} changes */
export function updateState(changes) {
  state = { ...state, ...changes };
  for (const listener of listeners) listener(state);
}

/**
 * @template {Mode} Name
 * @param {Name} mode
 * @param {Partial<Forms[Name]>} changes
 */
export function updateForm(mode, changes) {
  updateState({ forms: { ...state.forms, [mode]: { ...state.forms[mode], ...changes } }, problems: {} });
}

/**
 * @param {string} id
 * @param {Partial<Key>} changes
 */
export function updateKey(id, changes) {
  updateState({ keys: { ...state.keys, [id]: { ...getKey(state, id), ...changes } }, problems: {} });
}

/**
 * @param {State} state
 * @param {string} id
 */
export function getKey(state, id) {
  return state.keys[id] ?? EMPTY_KEY;
}

/**
 * @param {string} text
 * @param {boolean} [isError]
 */
export function showToast(text, isError = false) {
  const toast = { text, isError };
  updateState({ toast });
  const duration = isError ? ERROR_TOAST_DURATION_MS : TOAST_DURATION_MS;
  setTimeout(() => state.toast === toast && updateState({ toast: null }), duration);
}

/**
 * @param {Secret["input"]} input
 * @returns {Secret}
 */
export function createSecret(input) {
  return { id: crypto.randomUUID(), input };
}

/** @returns {EmbedForm} */
function createEmbedForm() {
  return {
    images: [],
    channel: null,
    secrets: [createSecret({ kind: "text", text: "" })],
    protection: "passphrase",
    hasKeyPerSecret: false,
    recipients: "",
    maxSize: "",
    keepsMetadata: false,
    allowsReplacement: false,
    hasEarlierSecret: false,
    showsOptions: false,
    comparison: 100,
  };
}
