/** Describe elements as data, and patch the DOM to match. Strings only ever become text nodes or attribute values. */

/**
 * @typedef {{[Type in keyof HTMLElementEventMap as `on${Type}`]?: (event: HTMLElementEventMap[Type]) => unknown}} Listeners
 * @typedef {Listeners & {key?: string | number, style?: Record<string, string>} & Record<string, unknown>} Properties
 * @typedef {{tag: string, properties: Properties, children: VirtualNode[]}} VirtualElement
 * @typedef {VirtualElement | string | null} VirtualNode
 * @typedef {VirtualElement | string | false | null | undefined} Child
 */

const SVG_TAGS = new Set(["svg", "path"]);
/** The user changes these, so they are compared with the DOM and not with the previous description. */
const LIVE_PROPERTIES = new Set(["value", "checked", "open"]);

/** @type {WeakMap<Node, Properties>} */
const appliedProperties = new WeakMap();
/** @type {WeakMap<Node, Map<string, ChildNode>>} */
const renderedChildren = new WeakMap();

/**
 * Describe an element. An omitted child keeps its index, so that its siblings keep their identity and focus.
 * @param {string} selector a tag name and classes, such as "button.primary"
 * @param {Properties} [properties] attributes, `on…` listeners, and a `key` that identifies it among its siblings
 * @param {(Child | Child[])[]} children
 * @returns {VirtualElement}
 */
export function createElement(selector, properties = {}, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  return {
    tag,
    properties: { class: classes.join(" ") || null, ...properties },
    children: children.flat().map((child) => child || null),
  };
}

/**
 * @param {Element} parent
 * @param {VirtualNode[]} children
 */
export function patchChildren(parent, children) {
  const previousNodes = renderedChildren.get(parent) ?? new Map();
  /** @type {Map<string, ChildNode>} */
  const nodes = new Map();
  let unkeyedIndex = 0;
  for (const child of children) {
    const key = typeof child === "string" ? undefined : child?.properties.key;
    const position = key === undefined ? `index ${unkeyedIndex++}` : `key ${key}`;
    if (child === null) continue;
    const identity = typeof child === "string" ? position : `${position} ${child.tag}`;
    nodes.set(identity, patchNode(previousNodes.get(identity), child));
  }
  for (const [identity, node] of previousNodes) {
    if (!nodes.has(identity)) node.remove();
  }
  let cursor = parent.firstChild;
  for (const node of nodes.values()) {
    if (node === cursor) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
  renderedChildren.set(parent, nodes);
}

/**
 * @param {ChildNode | undefined} node
 * @param {VirtualElement | string} description
 */
function patchNode(node, description) {
  if (typeof description === "string") {
    const text = node ?? new Text();
    if (text.nodeValue !== description) text.nodeValue = description;
    return text;
  }
  const { tag, properties, children } = description;
  const element = /** @type {HTMLElement} */ (node ?? createDomElement(tag));
  const previous = appliedProperties.get(element) ?? {};
  for (const name of Object.keys({ ...previous, ...properties })) {
    const oldValue = LIVE_PROPERTIES.has(name) ? Reflect.get(element, name) : previous[name];
    if (name !== "key" && oldValue !== properties[name]) setProperty(element, name, properties[name]);
  }
  appliedProperties.set(element, properties);
  patchChildren(element, children);
  return element;
}

/** @param {string} tag */
function createDomElement(tag) {
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setProperty(element, name, value) {
  if (name === "style") {
    // The content security policy forbids style attributes, but allows the CSS object model.
    for (const [property, text] of Object.entries(value ?? {})) element.style.setProperty(property, text);
  } else if (name.startsWith("on") || LIVE_PROPERTIES.has(name)) {
    Reflect.set(element, name, value ?? (name === "value" ? "" : null));
  } else if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(value));
  }
}

/** @param {Event} event */
export function getInput(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget);
}

/** @param {string} id */
export function focusElement(id) {
  document.getElementById(id)?.focus();
}
