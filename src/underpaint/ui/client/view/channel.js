/** The question that picks the carrier: how will the image be sent? */

/**
 * @import {Channel} from "../model/protocol.js"
 * @import {EmbedMode, State} from "../model/types.js"
 * @import {IconName} from "./icons.js"
 */
import { createElement as h } from "../lib/dom.js";
import { formatSize } from "../lib/format.js";
import { getLimit } from "../model/capacity.js";
import { updateForm } from "../model/store.js";
import { renderRadio, renderSection } from "./controls.js";
import { renderIcon } from "./icons.js";

/** @type {{channel: Channel, icon: IconName, label: string, description: string}[]} */
const CHANNELS = [
  {
    channel: "chat",
    icon: "chat",
    label: "Chat app or social site",
    description: "Survives resizing and recompression.",
  },
  { channel: "jpeg", icon: "mail", label: "JPEG file", description: "For email or a cloud drive. A normal size." },
  { channel: "png", icon: "file", label: "PNG file", description: "Holds the most, in a large file." },
];

/**
 * @param {State} state
 * @param {EmbedMode} mode
 */
export function renderChannelSection(state, mode) {
  const choices = CHANNELS.filter(({ channel }) => mode === "hide" || channel !== "jpeg").map((choice) => {
    const { channel, icon, label, description } = choice;
    const limit = getLimit(state, mode, channel);
    const select = () => updateForm(mode, { channel });
    return h(
      "label.choice",
      {},
      renderRadio("channel", state.forms[mode].channel === channel, select, { id: `channel-${channel}` }),
      renderIcon(icon),
      h("span.label", {}, label),
      h("span.amount", {}, limit && formatSize(limit.maxBytes)),
      h("span.note", {}, description),
    );
  });
  const group = h("div.choices", { role: "radiogroup", "aria-labelledby": "channel-title" }, choices);
  return renderSection("channel", "How will you send the image?", {}, group);
}
