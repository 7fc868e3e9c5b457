/** Compare the secrets with what the covers hold under the chosen channel and method. */

/**
 * @import {Channel, Limit, PayloadResponse} from "./protocol.js"
 * @import {EmbedMode, State} from "./types.js"
 * @typedef {{tone: "neutral" | "success" | "warning" | "danger", text: string, usage?: string, fraction?: number}} Verdict
 */
import { formatSentence, formatSize, sumValues } from "../lib/format.js";
import { createCapacityQuery, createPayloadQuery, readQuery } from "./queries.js";
import { listSecrets } from "./requests.js";
import { findSecretProblem } from "./validation.js";

/**
 * Return the total over all covers, or null until each is known.
 * @param {State} state
 * @param {EmbedMode} mode
 * @param {Channel} channel
 * @returns {Limit | null}
 */
export function getLimit(state, mode, channel) {
  const { images } = state.forms[mode];
  const limits = images.flatMap((image) => {
    const { response, isPending } = readQuery(state, createCapacityQuery(state, mode, image));
    return (!isPending && response?.[mode][channel]) || [];
  });
  if (limits.length === 0 || limits.length < images.length) return null;
  return {
    maxBytes: sumValues(limits.map((limit) => limit.maxBytes)),
    discreetBytes: sumValues(limits.map((limit) => limit.discreetBytes)),
  };
}

/**
 * @param {State} state
 * @param {EmbedMode} mode
 * @returns {Verdict}
 */
export function assessCapacity(state, mode) {
  const form = state.forms[mode];
  const problem = findSecretProblem(state, mode);
  if (problem) return { tone: "danger", text: problem.message };
  if (form.images.length === 0) return { tone: "neutral", text: "Start by choosing a photo." };
  if (listSecrets(form).length === 0) {
    return { tone: "neutral", text: mode === "hide" ? "Add a secret." : "No secret: the photo is only colorized." };
  }
  if (!form.channel) return { tone: "neutral", text: "Choose how you will send the image." };
  const payload = readQuery(state, createPayloadQuery(state, mode));
  const capacities = form.images.map((image) => readQuery(state, createCapacityQuery(state, mode, image)));
  const error = [payload, ...capacities].find((query) => query.error && !query.isPending)?.error;
  if (error) return { tone: "danger", text: formatSentence(error.message) };
  const coverLimit = getLimit(state, mode, form.channel);
  if (!coverLimit || !payload.response) return { tone: "neutral", text: "Measuring capacity…" };
  const limit = extendLimit(coverLimit, payload.response.extraCapacityBytes);
  const method = mode === "hide" ? state.forms.hide.method : "exact";
  if (method === "sdrnn") return assessSdrnn(payload.response, listSecrets(form).length);
  const { totalBytes } = payload.response;
  const usage = `${formatSize(totalBytes)} of ${formatSize(limit.maxBytes)}`;
  const verdict =
    totalBytes > limit.maxBytes
      ? assessExcess(payload.response, limit, method === "fit")
      : assessSecrecy(totalBytes, limit, form.channel);
  return { ...verdict, usage, fraction: Math.min(1, totalBytes / Math.max(1, limit.maxBytes)) };
}

/**
 * @param {Limit} limit
 * @param {number} extraBytes
 * @returns {Limit}
 */
function extendLimit({ maxBytes, discreetBytes }, extraBytes) {
  return { maxBytes: maxBytes && maxBytes + extraBytes, discreetBytes: discreetBytes && discreetBytes + extraBytes };
}

/**
 * @param {PayloadResponse} payload
 * @param {number} secretCount
 * @returns {Verdict}
 */
function assessSdrnn({ imageCount }, secretCount) {
  if (imageCount < secretCount)
    return { tone: "danger", text: "SDRNN hides only images. Choose “Exact” under “Options”." };
  return { tone: "warning", text: "SDRNN returns close copies. It is detectable, and it does not encrypt them." };
}

/**
 * @param {PayloadResponse} payload
 * @param {Limit} limit
 * @param {boolean} allowsFit
 * @returns {Verdict}
 */
function assessExcess({ totalBytes, nonImageBytes, imageCount }, { maxBytes }, allowsFit) {
  if (maxBytes === 0) return { tone: "danger", text: "This photo is too small or too flat for this way of sending." };
  if (allowsFit && imageCount > 0 && nonImageBytes < maxBytes) {
    return { tone: "warning", text: "The secret images will be compressed to fit." };
  }
  return { tone: "danger", text: `Too large by ${formatSize(totalBytes - maxBytes)}.` };
}

/**
 * @param {number} totalBytes
 * @param {Limit} limit
 * @param {Channel} channel
 * @returns {Verdict}
 */
function assessSecrecy(totalBytes, { discreetBytes }, channel) {
  if (channel === "chat") return { tone: "success", text: "It fits. It is invisible, but a detector may find it." };
  if (totalBytes <= discreetBytes) return { tone: "success", text: "It fits discreetly." };
  const reason = discreetBytes ? `above ${formatSize(discreetBytes)}` : "with this photo and format";
  return { tone: "warning", text: `It fits, but a detector can find it ${reason}.` };
}
