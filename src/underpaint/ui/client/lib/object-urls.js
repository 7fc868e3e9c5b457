/** Object URLs that last as long as the view displays their blob. */

/** @type {Map<Blob, string>} */
const urls = new Map();
/** @type {Set<Blob>} */
const usedBlobs = new Set();

/** @param {Blob} blob */
export function getObjectUrl(blob) {
  const url = urls.get(blob) ?? URL.createObjectURL(blob);
  urls.set(blob, url);
  usedBlobs.add(blob);
  return url;
}

/** Revoke the URLs that were not requested since the previous call. */
export function revokeUnusedUrls() {
  for (const [blob, url] of urls) {
    if (usedBlobs.has(blob)) continue;
    URL.revokeObjectURL(url);
    urls.delete(blob);
  }
  usedBlobs.clear();
}
