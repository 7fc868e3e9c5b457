/** Typed calls to the server. */

/** @import {Endpoint, ErrorResponse, Progress, RequestOf, ResponseOf} from "./protocol.js" */
import { formatSentence } from "../lib/format.js";
import { decodeMessage, encodeMessage } from "../lib/messages.js";
import { getState, showToast, updateState } from "./store.js";

const DISCONNECTED = createError("this page is not connected", "open the address that `underpaint ui` printed");
const UNREADABLE_FILE = createError("a file was changed or removed after you chose it", "choose it again");
const INTERNAL_ERROR = createError("underpaint failed unexpectedly", "its terminal has the details");

/**
 * Resolve to the response or the error, or to neither if `signal` aborted the request.
 * @template {Endpoint} Name
 * @param {Name} endpoint
 * @param {RequestOf<Name>} request
 * @param {{signal?: AbortSignal, jobId?: string}} [options]
 * @returns {Promise<{response?: ResponseOf<Name>, error?: ErrorResponse}>}
 */
export async function sendRequest(endpoint, request, { signal, jobId = crypto.randomUUID() } = {}) {
  try {
    const options = { method: "POST", body: encodeMessage(request), headers: createHeaders(jobId) };
    const reply = await fetch(`/api/${endpoint}`, { ...options, signal: signal ?? null });
    // A browser may keep the result of `blob()` in a temporary file.
    if (reply.ok) return { response: decodeMessage(await reply.arrayBuffer()) };
    if (reply.status === 403) await checkConnection();
    return { error: reply.status < 500 ? await reply.json() : INTERNAL_ERROR };
  } catch {
    if (signal?.aborted) return {};
    return { error: (await checkConnection()) ? UNREADABLE_FILE : DISCONNECTED };
  }
}

/**
 * Send a request that has no area of its own for errors, and show a failure as a toast.
 * @template {Endpoint} Name
 * @param {Name} endpoint
 * @param {RequestOf<Name>} request
 */
export async function sendOrReport(endpoint, request) {
  const { response, error } = await sendRequest(endpoint, request);
  if (error) showToast(`${formatSentence(error.message)} ${formatSentence(error.hint)}`, true);
  return response;
}

/**
 * @param {string} jobId
 * @returns {Promise<Progress | null>} null if the server is unreachable or rejects the token
 */
export function fetchProgress(jobId) {
  return fetch("/api/progress", { headers: createHeaders(jobId) })
    .then((reply) => (reply.ok ? reply.json() : null))
    .catch(() => null);
}

export async function checkConnection() {
  const isConnected = (await fetchProgress("")) !== null;
  updateState({ isConnected });
  return isConnected;
}

/** @param {string} jobId */
function createHeaders(jobId) {
  return { "X-Token": getState().token, "X-Job": jobId };
}

/**
 * @param {string} message
 * @param {string} hint
 * @returns {ErrorResponse}
 */
function createError(message, hint) {
  return { type: "ClientError", message, hint, remedies: [] };
}
