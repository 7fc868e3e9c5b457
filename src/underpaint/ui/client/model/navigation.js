/** Keep the tab and the token in step with the browser's history. The URL holds the token, and an entry its tab. */

/** @import {Tab} from "./types.js" */
import { checkConnection } from "./server.js";
import { getState, updateState } from "./store.js";

/** @param {Tab} tab */
export function selectTab(tab) {
  if (tab === getState().tab) return;
  history.pushState({ tab }, "");
  updateState({ tab });
}

/** Call this on load and on each history traversal or fragment navigation. */
export function synchronizeWithHistory() {
  const state = getState();
  // An entry without state is an address that the user has just opened. Older entries may hold an expired token.
  const token = history.state && state.token ? state.token : location.hash.slice(1);
  const tab = history.state?.tab ?? state.tab;
  history.replaceState({ tab }, "", `#${token}`);
  updateState({ tab, token });
  void checkConnection();
}
