/** The controls that several views share. */

/**
 * @import {Child, Properties} from "../lib/dom.js"
 * @import {Directory} from "../lib/files.js"
 * @import {IconName} from "./icons.js"
 */
import { getInput, createElement as h } from "../lib/dom.js";
import { readDroppedItems } from "../lib/files.js";
import { formatSentence } from "../lib/format.js";
import { renderIcon } from "./icons.js";

/**
 * @param {IconName | null} icon
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Properties} [properties]
 */
export function renderButton(icon, label, onclick, properties = {}) {
  return h("button.button", { type: "button", onclick, ...properties }, icon && renderIcon(icon), label);
}

/**
 * @param {IconName} icon
 * @param {string} label for assistive technology and the tooltip
 * @param {() => unknown} onclick
 * @param {Properties} [properties]
 */
export function renderIconButton(icon, label, onclick, properties = {}) {
  const attributes = { type: "button", "aria-label": label, title: label, onclick, ...properties };
  return h("button.icon-button", attributes, renderIcon(icon));
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} update
 * @param {Properties} [properties]
 */
export function renderCheckbox(label, checked, update, properties = {}) {
  const oninput = (/** @type {Event} */ event) => update(getInput(event).checked);
  return h("label.checkbox", {}, h("input", { type: "checkbox", checked, oninput, ...properties }), label);
}

/**
 * @param {string} name of the group
 * @param {boolean} checked
 * @param {() => void} select
 * @param {Properties} [properties]
 */
export function renderRadio(name, checked, select, properties = {}) {
  return h("input", { type: "radio", name, checked, oninput: select, ...properties });
}

/**
 * Return the properties of a controlled text field. The browser neither stores its text nor sends it to a spell checker.
 * @param {string} value
 * @param {(value: string) => void} update
 * @returns {Properties}
 */
export function bindText(value, update) {
  const oninput = (/** @type {Event} */ event) => update(getInput(event).value);
  return { value, oninput, autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: "false" };
}

/**
 * Return the properties of an element that takes dropped files and directories, unless its form is locked.
 * @param {(items: (File | Directory)[]) => unknown} receive
 * @returns {Properties}
 */
export function bindDrop(receive) {
  /** @param {DragEvent} event */
  const handleDrag = async (event) => {
    const target = getInput(event);
    if (!event.dataTransfer?.types.includes("Files") || target.closest(":disabled")) return;
    event.preventDefault();
    event.stopPropagation();
    target.toggleAttribute("data-dragging", event.type === "dragover");
    if (event.type === "drop") await receive(await readDroppedItems(event.dataTransfer));
  };
  return { ondragover: handleDrag, ondragleave: handleDrag, ondrop: handleDrag };
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Properties} properties
 * @param {(Child | Child[])[]} children
 */
export function renderSection(id, title, properties, ...children) {
  const attributes = { id, key: id, tabindex: -1, "aria-labelledby": `${id}-title`, ...properties };
  return h("section.step", attributes, h("h2", { id: `${id}-title` }, title), ...children);
}

/**
 * @param {"neutral" | "warning" | "danger"} tone
 * @param {Properties} properties
 * @param {Child[]} children
 */
export function renderCallout(tone, properties, ...children) {
  const icon = renderIcon(tone === "neutral" ? "info" : "alert");
  return h(`div.callout.${tone}`, properties, icon, h("div", {}, children));
}

/** @param {string[]} notices */
export function renderNotices(notices) {
  const paragraphs = notices.map((notice) => h("p", {}, formatSentence(notice)));
  return notices.length > 0 && renderCallout("warning", { "data-notices": "" }, ...paragraphs);
}
