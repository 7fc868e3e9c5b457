/** The page: its header, and the workspace of the selected tab. */

/**
 * @import {IconName} from "./icons.js"
 * @import {Mode, State, Tab} from "../model/types.js"
 */
import { createElement as h } from "../lib/dom.js";
import { loadImages } from "../model/inputs.js";
import { submitForm } from "../model/jobs.js";
import { selectTab } from "../model/navigation.js";
import { getOutcome } from "../model/requests.js";
import { renderActionBar } from "./action-bar.js";
import { renderChannelSection } from "./channel.js";
import { renderColorEditor } from "./colors.js";
import { bindDrop, renderCallout } from "./controls.js";
import { renderIcon } from "./icons.js";
import { renderDropZone, renderImages } from "./images.js";
import { renderKeyPairPage } from "./key-pair.js";
import { renderProtectionSection, renderRevealKeySection } from "./keys.js";
import { renderOptions } from "./options.js";
import { renderEmbedResult } from "./result.js";
import { renderRevealedSecrets } from "./revealed.js";
import { renderSecretsSection } from "./secrets.js";

/** @type {{tab: Tab, label: string, icon: IconName}[]} */
const TABS = [
  { tab: "hide", label: "Hide", icon: "lock" },
  { tab: "colorize", label: "Colorize", icon: "drop" },
  { tab: "reveal", label: "Reveal", icon: "eye" },
  { tab: "keys", label: "Key pair", icon: "key" },
];

/** @param {State} state */
export function renderApp(state) {
  const { tab, toast } = state;
  return [
    renderHeader(state),
    state.isConnected ? null : renderDisconnection(),
    h("main", { key: tab }, tab === "keys" ? renderKeyPairPage(state) : renderWorkspace(state, tab)),
    h("div.toasts", { role: "status" }, toast && h(`p.toast${toast.isError ? ".danger" : ""}`, {}, toast.text)),
  ];
}

/** @param {State} state */
function renderHeader(state) {
  const buttons = TABS.map(({ tab, label, icon }) => {
    const properties = { type: "button", "aria-current": state.tab === tab && "page", onclick: () => selectTab(tab) };
    return h("button", properties, renderIcon(icon), label);
  });
  return h(
    "header.masthead",
    {},
    h("p.brand", {}, h("img", { src: "icon.svg", alt: "" }), "underpaint"),
    h("nav", { "aria-label": "Modes" }, buttons),
    h("p.tagline", {}, "Image steganography, on this computer only."),
  );
}

function renderDisconnection() {
  const text = "This page is not connected. Run “underpaint ui” and open the address that it prints.";
  return renderCallout("danger", { id: "disconnected", role: "alert" }, text);
}

/**
 * @param {State} state
 * @param {Mode} mode
 */
function renderWorkspace(state, mode) {
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    return submitForm(mode);
  };
  const dropTarget = bindDrop((items) => loadImages(mode, items));
  return h(
    "form.workspace",
    { novalidate: true, onsubmit },
    h(
      "fieldset.columns",
      { disabled: state.progress[mode] !== undefined, role: "none" },
      h("section.stage", { tabindex: -1, "aria-label": "Image", ...dropTarget }, renderStage(state, mode)),
      h("div.panel", {}, renderPanel(state, mode)),
    ),
    renderActionBar(state, mode),
  );
}

/**
 * @param {State} state
 * @param {Mode} mode
 */
function renderStage(state, mode) {
  if (state.forms[mode].images.length === 0) return [renderDropZone(mode)];
  if (mode === "reveal") {
    const { response } = getOutcome(state, mode);
    return [response && renderRevealedSecrets(response), renderImages(state, mode)];
  }
  const { response } = getOutcome(state, mode);
  if (response) return [renderEmbedResult(state, mode, response)];
  return [mode === "colorize" ? renderColorEditor(state) : renderImages(state, mode)];
}

/**
 * @param {State} state
 * @param {Mode} mode
 */
function renderPanel(state, mode) {
  if (mode === "reveal") return [renderRevealKeySection(state)];
  const hasSecret = mode === "hide" || state.forms[mode].secrets.length > 0;
  return [
    renderSecretsSection(state, mode),
    hasSecret && renderChannelSection(state, mode),
    hasSecret && renderProtectionSection(state, mode),
    renderOptions(state, mode),
  ];
}
