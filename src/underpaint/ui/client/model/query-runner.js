/** Send the queries that the state needs, and abort those that it no longer needs. */

/**
 * @import {Endpoint} from "./protocol.js"
 * @import {Query, State} from "./types.js"
 */
import { computeFingerprint } from "../lib/messages.js";
import { listQueries, readQuery } from "./queries.js";
import { sendRequest } from "./server.js";
import { getState, updateState } from "./store.js";

/**
 * Queries run one at a time, because each uses every core of the server.
 * @type {{slot: string, fingerprint: string, controller: AbortController, isSent: boolean} | null}
 */
let activeQuery = null;

/** @param {State} state */
export function synchronizeQueries(state) {
  const queries = listQueries(state);
  if (activeQuery) {
    const { slot, fingerprint, controller, isSent } = activeQuery;
    const query = queries.find((query) => query.slot === slot);
    // The server cannot always stop early, so replacing a sent request would make the two compete.
    if (query && (isSent || computeFingerprint(query.request) === fingerprint)) return;
    controller.abort();
    activeQuery = null;
  }
  const nextQuery = queries.find((query) => readQuery(state, query).isPending);
  if (nextQuery && state.isConnected) void runQuery(nextQuery);
}

/** @param {Query<Endpoint>} query */
async function runQuery({ slot, endpoint, request, debounceMs = 0 }) {
  const fingerprint = computeFingerprint(request);
  const controller = new AbortController();
  const attempt = { slot, fingerprint, controller, isSent: false };
  activeQuery = attempt;
  await new Promise((resolve) => setTimeout(resolve, debounceMs));
  attempt.isSent = true;
  const outcome = await sendRequest(endpoint, request, { signal: controller.signal });
  if (controller.signal.aborted) return;
  activeQuery = null;
  const state = getState();
  if (!state.isConnected) return; // it is sent again after reconnection
  const slots = new Set(listQueries(state).map((query) => query.slot));
  const retained = Object.entries(state.queries).filter(([name]) => slots.has(name));
  updateState({ queries: { ...Object.fromEntries(retained), [slot]: { fingerprint, ...outcome } } });
}
