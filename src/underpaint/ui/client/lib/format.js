const SIZE_UNITS = ["bytes", "kB", "MB", "GB"];
const sizeFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, roundingMode: "trunc" });

/** @param {number} byteCount */
export function formatSize(byteCount) {
  if (byteCount < 1000) return formatCount(byteCount, "byte");
  const exponent = Math.min(SIZE_UNITS.length - 1, Math.floor(Math.log10(byteCount) / 3));
  return `${sizeFormat.format(byteCount / 1000 ** exponent)} ${SIZE_UNITS[exponent]}`;
}

/**
 * @param {number} count
 * @param {string} noun in the singular; its plural must be regular
 */
export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Turn a message of the library into a sentence. A leading file name keeps its case.
 * @param {string} message
 */
export function formatSentence(message) {
  const sentence = message.replace(/^[a-z](?=[a-z]*(?:[ ,:]|$))/, (letter) => letter.toUpperCase());
  return /^$|[.?!]$/.test(sentence) ? sentence : `${sentence}.`;
}

/** @param {number[]} values */
export function sumValues(values) {
  return values.reduce((sum, value) => sum + value, 0);
}
