/** The list of secrets. */

/** @import {EmbedMode, Secret, State} from "../model/types.js" */
import { createElement as h } from "../lib/dom.js";
import { pickDirectory, pickFiles } from "../lib/files.js";
import { formatCount, formatSize, sumValues } from "../lib/format.js";
import { addSecretFiles, addSecretText, replaceSecret } from "../model/inputs.js";
import { bindDrop, bindText, renderButton, renderIconButton, renderSection } from "./controls.js";
import { renderIcon } from "./icons.js";

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
export function renderSecretsSection(state, mode) {
  const { secrets } = state.forms[mode];
  const addFiles = async () => addSecretFiles(mode, await pickFiles({ multiple: mode === "hide" }));
  return renderSection(
    "secrets",
    mode === "hide" ? "What do you want to hide?" : "Hide a secret in the colors?",
    bindDrop((items) => addSecretFiles(mode, items)),
    secrets.length > 0 &&
      h(
        "ul.secrets",
        {},
        secrets.map((secret) => renderSecret(mode, secret)),
      ),
    mode === "colorize" &&
      secrets.length === 0 &&
      h("p.note", {}, "This is optional. The photo looks the same either way."),
    h(
      "div.row",
      {},
      renderButton("text", "Add text", () => addSecretText(mode)),
      renderButton("file", "Add files", addFiles),
      renderButton("directory", "Add directory", async () => addSecretFiles(mode, await pickDirectory())),
    ),
  );
}

/**
 * @param {EmbedMode} mode
 * @param {Secret} secret
 */
function renderSecret(mode, { id, input }) {
  const label = `Remove ${input.kind === "text" ? "text" : input.name}`;
  const removeButton = renderIconButton("close", label, () => replaceSecret(mode, id, null));
  if (input.kind === "text") {
    const field = h("textarea", {
      id: `secret-${id}`,
      "aria-label": "Secret text",
      placeholder: "Type a message",
      ...bindText(input.text, (text) => replaceSecret(mode, id, { kind: "text", text })),
    });
    return h("li.text-secret", { key: id }, field, removeButton);
  }
  const contents = input.kind === "file" ? [input.content] : input.entries.flatMap(({ content }) => content ?? []);
  const size = formatSize(sumValues(contents.map((content) => content.size)));
  const details = input.kind === "file" ? size : `${formatCount(contents.length, "file")} · ${size}`;
  const name = h("bdi.name", { title: input.name }, input.name);
  return h("li.item", { key: id }, renderIcon(input.kind), name, h("span.note", {}, details), removeButton);
}
