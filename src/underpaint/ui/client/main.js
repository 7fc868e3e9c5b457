/** Connect the store to the DOM, the history and the server. */

/** @import {State} from "./model/types.js" */
import { patchChildren } from "./lib/dom.js";
import { revokeUnusedUrls } from "./lib/object-urls.js";
import { hasUnsavedKeys } from "./model/keys.js";
import { synchronizeWithHistory } from "./model/navigation.js";
import { synchronizeQueries } from "./model/query-runner.js";
import { getState, showToast, subscribeToState } from "./model/store.js";
import { renderApp } from "./view/app.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @param {State} state */
function updateDom(state) {
  const focused = document.activeElement;
  const section = focused?.parentElement?.closest("section[tabindex]");
  patchChildren(root, renderApp(state));
  revokeUnusedUrls();
  // A control that removes itself would otherwise send the focus back to the top of the page.
  if (!focused?.isConnected && section instanceof HTMLElement) section.focus({ preventScroll: true });
}

subscribeToState(updateDom);
subscribeToState(synchronizeQueries);
addEventListener("popstate", synchronizeWithHistory);
addEventListener("beforeunload", (event) => hasUnsavedKeys(getState()) && event.preventDefault());
// Reading a dropped file can fail. A file that is dropped outside a target would replace the page.
addEventListener("unhandledrejection", (event) => showToast(event.reason.message, true));
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
synchronizeWithHistory();
