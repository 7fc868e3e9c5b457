/** The tab that makes and loads a key pair. */

/**
 * @import {Child} from "../lib/dom.js"
 * @import {State} from "../model/types.js"
 */
import { createElement as h } from "../lib/dom.js";
import { pickFiles } from "../lib/files.js";
import {
  copyIdentity,
  copyText,
  generateKeyPair,
  loadKeyPair,
  revealWithIdentity,
  saveIdentity,
  saveText,
} from "../model/keys.js";
import { bindDrop, renderButton, renderCallout } from "./controls.js";

/** @param {State} state */
export function renderKeyPairPage({ keyPair }) {
  const loadFirstFile = (/** @type {unknown[]} */ [file]) => file instanceof File && loadKeyPair(file);
  return h(
    "section.page",
    { tabindex: -1, ...bindDrop(loadFirstFile) },
    h(
      "div.introduction",
      {},
      h("h1", {}, "Receive secrets without sharing a passphrase"),
      h("p.summary", {}, "Others hide a secret with your public key, and only your private key reveals it."),
      h(
        "div.row",
        {},
        renderButton("dice", "Generate a key pair", generateKeyPair, { class: keyPair ? "button" : "button primary" }),
        renderButton("upload", "Load a private key", async () => loadFirstFile(await pickFiles())),
      ),
      keyPair ? renderKeyPair(keyPair) : h("p.note", {}, "Existing age and ssh-ed25519 keys work as they are."),
    ),
  );
}

/** @param {NonNullable<State["keyPair"]>} keyPair */
function renderKeyPair(keyPair) {
  const { recipient, isExported } = keyPair;
  return h(
    "div.stack",
    {},
    renderKeyCard(
      "Public key",
      "Give it to anyone who may send you a secret.",
      h("p.code", { id: "public-key" }, recipient),
      renderButton("copy", "Copy", () => copyText(recipient)),
      renderButton("download", "Save", () => saveText("recipient.txt", recipient)),
    ),
    renderKeyCard(
      "Private key",
      "Keep it to yourself. It reveals every secret that is sent to the public key.",
      !isExported && renderCallout("warning", {}, "Save it now. It is lost when this page closes."),
      renderButton("download", "Save", () => saveIdentity(keyPair), {
        class: isExported ? "button" : "button primary",
      }),
      renderButton("copy", "Copy", () => copyIdentity(keyPair)),
      renderButton("eye", "Use in Reveal", () => revealWithIdentity(keyPair)),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} note
 * @param {Child} content
 * @param {Child[]} buttons
 */
function renderKeyCard(title, note, content, ...buttons) {
  const heading = h("div", {}, h("h2", {}, title), h("p.note", {}, note));
  return h("section.card.padded", { "aria-label": title }, heading, content, h("div.row", {}, buttons));
}
