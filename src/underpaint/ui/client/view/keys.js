/** The fields for passphrases, key files and recipients. */

/** @import {EmbedMode, Key, Secret, State} from "../model/types.js" */
import { focusElement, createElement as h } from "../lib/dom.js";
import { pickFiles } from "../lib/files.js";
import {
  addRecipients,
  copyKey,
  copyText,
  generateKey,
  isUnsavedKey,
  loadKey,
  loadRecipients,
  saveKey,
  saveText,
} from "../model/keys.js";
import { hasKeyPerSecret, listSecrets } from "../model/requests.js";
import { EMPTY_KEY, getKey, updateForm, updateKey } from "../model/store.js";
import { needsConfirmation } from "../model/validation.js";
import {
  bindDrop,
  bindText,
  renderButton,
  renderCheckbox,
  renderIconButton,
  renderRadio,
  renderSection,
} from "./controls.js";
import { renderIcon } from "./icons.js";

const MAX_LABEL_LENGTH = 24;

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
export function renderProtectionSection(state, mode) {
  const { protection } = state.forms[mode];
  /**
   * @param {typeof protection} value
   * @param {string} label
   */
  const renderChoice = (value, label) =>
    h(
      "label",
      {},
      renderRadio("protection", protection === value, () => updateForm(mode, { protection: value })),
      label,
    );
  return renderSection(
    "protection",
    "Who may reveal it?",
    {},
    h(
      "div.segments",
      { role: "radiogroup", "aria-labelledby": "protection-title" },
      renderChoice("passphrase", "Shared passphrase"),
      renderChoice("recipients", "Public keys"),
    ),
    protection === "passphrase" ? renderPassphrases(state, mode) : renderRecipients(state, mode),
  );
}

/** @param {State} state */
export function renderRevealKeySection(state) {
  const { keyIds, keyPassphrase, needsKeyPassphrase } = state.forms.reveal;
  const addKey = () => {
    const id = crypto.randomUUID();
    updateForm("reveal", { keyIds: [...keyIds, id] });
    focusElement(`key-${id}`);
  };
  const passphraseField = h("input", {
    id: "key-passphrase",
    type: "password",
    ...bindText(keyPassphrase, (text) => updateForm("reveal", { keyPassphrase: text })),
  });
  return renderSection(
    "protection",
    "Which key opens it?",
    {},
    h("p.note", {}, "Type the passphrase, or load a key file: underpaint's, an age identity or an SSH private key."),
    keyIds.map((id, index) => renderKeyField(state, id, index === 0 ? "Passphrase" : `Passphrase ${index + 1}`, false)),
    needsKeyPassphrase && h("label.field", {}, "Password of the private key", passphraseField),
    h(
      "div.row",
      {},
      renderButton("plus", "Add another key", addKey, { class: "button quiet" }),
      keyIds.length > 1 &&
        renderButton("close", "Remove the last key", () => updateForm("reveal", { keyIds: keyIds.slice(0, -1) }), {
          class: "button quiet",
        }),
    ),
  );
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
function renderPassphrases(state, mode) {
  const form = state.forms[mode];
  const secrets = listSecrets(form);
  const update = (/** @type {boolean} */ isChecked) => updateForm(mode, { hasKeyPerSecret: isChecked });
  const fields = hasKeyPerSecret(form)
    ? secrets.map((secret) => renderKeyField(state, secret.id, `Passphrase for ${labelSecret(secret)}`, true))
    : [renderKeyField(state, mode, "Passphrase", true)];
  const offersKeyPerSecret = mode === "hide" && (secrets.length > 1 || form.hasKeyPerSecret);
  return [
    ...fields,
    offersKeyPerSecret && renderCheckbox("A different key for each secret", form.hasKeyPerSecret, update),
  ];
}

/** @param {Secret} secret */
function labelSecret({ input }) {
  if (input.kind !== "text") return input.name;
  return `“${input.text.slice(0, MAX_LABEL_LENGTH)}${input.text.length > MAX_LABEL_LENGTH ? "…" : ""}”`;
}

/**
 * @param {State} state
 * @param {string} id
 * @param {string} label
 * @param {boolean} isNew whether the key will encrypt, so that it can be generated and must be confirmed
 */
function renderKeyField(state, id, label, isNew) {
  const key = getKey(state, id);
  const loadFirstFile = (/** @type {unknown[]} */ [file]) => file instanceof File && loadKey(id, file);
  const confirmationField = h("input", {
    id: `confirmation-${id}`,
    type: "password",
    ...bindText(key.confirmation, (confirmation) => updateKey(id, { confirmation })),
  });
  return h(
    "div.key-field",
    { key: id, ...bindDrop(loadFirstFile) },
    key.source === "loaded" ? renderLoadedKey(id, key) : renderPassphraseInput(id, key, label),
    isNew && needsConfirmation(key) && h("label.field", {}, "Repeat it", confirmationField),
    h(
      "div.row",
      {},
      isNew && renderButton("dice", "Generate", () => generateKey(id)),
      renderButton("upload", "Load", async () => loadFirstFile(await pickFiles())),
      isNew && renderButton("copy", "Copy", () => copyKey(id), { disabled: !key.text }),
      isNew && renderButton("download", "Save", () => saveKey(id), { disabled: !key.text }),
    ),
    isUnsavedKey(key) && h("p.note.warning", {}, "Save or copy it. A lost passphrase cannot be recovered."),
  );
}

/**
 * @param {string} id
 * @param {Key} key
 */
function renderLoadedKey(id, key) {
  const removeButton = renderIconButton("close", `Remove ${key.label}`, () => updateKey(id, EMPTY_KEY));
  return h("div.item", { key: "loaded" }, renderIcon("key"), h("bdi.name", {}, key.label), removeButton);
}

/**
 * @param {string} id
 * @param {Key} key
 * @param {string} label
 */
function renderPassphraseInput(id, key, label) {
  /**
   * An input would join the lines of a private key.
   * @param {ClipboardEvent} event
   */
  const onpaste = (event) => {
    const text = event.clipboardData?.getData("text") ?? "";
    if (!text.trim().includes("\n")) return;
    event.preventDefault();
    return loadKey(id, new File([text], "Pasted key"));
  };
  const input = h("input", {
    id: `key-${id}`,
    type: key.isVisible ? "text" : "password",
    onpaste,
    ...bindText(key.text, (text) => updateKey(id, { text, source: "typed" })),
  });
  const toggleVisibility = () => updateKey(id, { isVisible: !key.isVisible });
  return h(
    "div.field",
    { key: "typed" },
    h("label", { for: `key-${id}` }, label),
    h(
      "div.with-button",
      {},
      input,
      renderIconButton("eye", "Show", toggleVisibility, { "aria-pressed": key.isVisible }),
    ),
  );
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
function renderRecipients({ forms, keyPair }, mode) {
  const { recipients } = forms[mode];
  const field = h("textarea.code", {
    id: "recipients",
    placeholder: "age1… or ssh-ed25519 …",
    ...bindText(recipients, (text) => updateForm(mode, { recipients: text })),
  });
  return h(
    "div.key-field",
    {
      key: "recipients",
      ...bindDrop((items) =>
        loadRecipients(
          mode,
          items.filter((item) => item instanceof File),
        ),
      ),
    },
    h("label.field", {}, "Recipients, one per line", field),
    h(
      "div.row",
      {},
      renderButton("upload", "Load", async () => loadRecipients(mode, await pickFiles({ multiple: true }))),
      renderButton("copy", "Copy", () => copyText(recipients), { disabled: !recipients }),
      renderButton("download", "Save", () => saveText("recipients.txt", recipients), { disabled: !recipients }),
      keyPair && renderButton("plus", "Add mine", () => addRecipients(mode, keyPair.recipient)),
    ),
    h("p.note", {}, "Only their private keys reveal it. The “Key pair” tab makes one."),
  );
}
