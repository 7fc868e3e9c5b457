/** Declare what the view needs from the server, as a function of the state. */

/**
 * @import {Endpoint} from "./protocol.js"
 * @import {EmbedMode, InputImage, Mode, Outcome, Query, State} from "./types.js"
 */
import { computeFingerprint } from "../lib/messages.js";
import { getMaxSize, getOutcome, getPsnr, getRecipients, listKeyIds, listSecrets } from "./requests.js";
import { getKey } from "./store.js";

export const CANDIDATES_PER_PAGE = 6;
const DEBOUNCE_MS = 200;

/**
 * Return the latest outcome of `query`. While `isPending`, it is absent or belongs to an earlier request.
 * @template {Endpoint} Name
 * @param {State} state
 * @param {Query<Name> | null} query
 * @returns {Partial<Outcome<Name>> & {isPending: boolean}}
 */
export function readQuery(state, query) {
  if (!query) return { isPending: false };
  const outcome = /** @type {Outcome<Name> | undefined} */ (state.queries[query.slot]);
  return { ...outcome, isPending: outcome?.fingerprint !== computeFingerprint(query.request) };
}

/**
 * Return every query, the most urgent first.
 * @param {State} state
 * @returns {Query<Endpoint>[]}
 */
export function listQueries(state) {
  const { hide, colorize, reveal } = state.forms;
  return [
    ...colorize.images.map((image) => createImageQuery("colorize", image)),
    ...reveal.images.map((image) => createImageQuery("reveal", image)),
    createDifferenceQuery(state),
    ...listCandidatePages(state)
      .toSorted((first, second) => Number(isSelectedPage(state, second)) - Number(isSelectedPage(state, first)))
      .map((pageIndex) => createCandidatesQuery(state, pageIndex)),
    createPayloadQuery(state, "hide"),
    createPayloadQuery(state, "colorize"),
    // The server keeps one decoded image, so the two queries of a cover are adjacent.
    ...hide.images.flatMap((image) => [createImageQuery("hide", image), createCapacityQuery(state, "hide", image)]),
    ...colorize.images.map((image) => createCapacityQuery(state, "colorize", image)),
  ].filter((query) => query !== null);
}

/**
 * @param {Mode} mode
 * @param {InputImage} image
 * @returns {Query<"image">}
 */
export function createImageQuery(mode, { id, file }) {
  return { slot: `image ${id}`, endpoint: "image", request: { image: file, isGray: mode === "colorize" } };
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @param {InputImage} image
 * @returns {Query<"capacity"> | null}
 */
export function createCapacityQuery(state, mode, image) {
  const form = state.forms[mode];
  if (mode === "colorize" && form.secrets.length === 0) return null;
  const request = { image: image.file, psnr: mode === "hide" ? getPsnr(state) : null, maxSize: getMaxSize(form) };
  const slot = `capacity ${image.id}`;
  return { slot, endpoint: "capacity", request, debounceMs: slot in state.queries ? DEBOUNCE_MS : 0 };
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @returns {Query<"payload"> | null}
 */
export function createPayloadQuery(state, mode) {
  const form = state.forms[mode];
  const secrets = listSecrets(form).map((secret) => secret.input);
  if (secrets.length === 0) return null;
  const keyCount = new Set(listKeyIds(state, mode).map((id) => getKey(state, id).text)).size;
  const request = { secrets, keyCount, recipients: getRecipients(form), coverCount: form.images.length };
  return { slot: `payload ${mode}`, endpoint: "payload", request, debounceMs: DEBOUNCE_MS };
}

/** @param {State} state */
export function listCandidatePages(state) {
  return Array.from({ length: state.forms.colorize.pageCount }, (_, pageIndex) => pageIndex);
}

/**
 * @param {State} state
 * @param {number} pageIndex
 * @returns {Query<"candidates"> | null}
 */
export function createCandidatesQuery(state, pageIndex) {
  const { images, saturation, hints } = state.forms.colorize;
  if (!images[0]) return null;
  const firstSeed = pageIndex * CANDIDATES_PER_PAGE;
  const request = { image: images[0].file, firstSeed, count: CANDIDATES_PER_PAGE, saturation, hints };
  const slot = `candidates ${images[0].id} ${pageIndex}`;
  return { slot, endpoint: "candidates", request, debounceMs: slot in state.queries ? DEBOUNCE_MS : 0 };
}

/**
 * @param {State} state
 * @returns {Query<"difference"> | null}
 */
export function createDifferenceQuery(state) {
  const { images, showsDifference } = state.forms.hide;
  const stego = showsDifference && images.length === 1 && getOutcome(state, "hide").response?.images[0];
  if (!stego || !images[0]) return null;
  const request = { cover: images[0].file, stego: { name: stego.name, content: stego.content } };
  return { slot: `difference ${stego.digest}`, endpoint: "difference", request };
}

/**
 * @param {State} state
 * @param {number} pageIndex
 */
function isSelectedPage(state, pageIndex) {
  return Math.floor(state.forms.colorize.seed / CANDIDATES_PER_PAGE) === pageIndex;
}
