/** Get files from the user, and give files back. */

/**
 * @typedef {{path: string, content: File | null}} DirectoryEntry `content` is null for a subdirectory
 * @typedef {{name: string, entries: DirectoryEntry[]}} Directory
 */

const DOWNLOAD_TIMEOUT_MS = 60_000;

/**
 * Open the file dialog. The result is empty if the user cancels it.
 * @param {{multiple?: boolean, webkitdirectory?: boolean}} [options]
 * @returns {Promise<File[]>}
 */
export function pickFiles(options = {}) {
  const input = Object.assign(document.createElement("input"), { type: "file" }, options);
  return new Promise((resolve) => {
    input.onchange = () => resolve([...(input.files ?? [])]);
    input.oncancel = () => resolve([]);
    input.click();
  });
}

/** @returns {Promise<Directory[]>} one directory, or none if the user cancels the dialog */
export async function pickDirectory() {
  const files = await pickFiles({ webkitdirectory: true });
  const name = files[0]?.webkitRelativePath.split("/")[0];
  if (name === undefined) return [];
  return [
    { name, entries: files.map((file) => ({ path: file.webkitRelativePath.slice(name.length + 1), content: file })) },
  ];
}

/**
 * @param {DataTransfer} transfer
 * @returns {Promise<(File | Directory)[]>}
 */
export function readDroppedItems(transfer) {
  // A transfer is emptied when its event handler returns, so every item is taken before the first await.
  const items = [...transfer.items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? readDirectory(entry) : item.getAsFile();
  });
  return Promise.all(items.filter((item) => item !== null));
}

/** @param {FileSystemEntry} root */
async function readDirectory(root) {
  /** @type {DirectoryEntry[]} */
  const entries = [];
  const directories = [root];
  for (const directory of directories) {
    for await (const entry of listEntries(/** @type {FileSystemDirectoryEntry} */ (directory))) {
      if (entry.isDirectory) directories.push(entry);
      const content = entry.isFile ? await openFile(/** @type {FileSystemFileEntry} */ (entry)) : null;
      entries.push({ path: entry.fullPath.slice(root.fullPath.length + 1), content });
    }
  }
  return { name: root.name, entries };
}

/** @param {FileSystemDirectoryEntry} directory */
async function* listEntries(directory) {
  const reader = directory.createReader();
  while (true) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    yield* batch;
  }
}

/**
 * @param {FileSystemFileEntry} entry
 * @returns {Promise<File>}
 */
function openFile(entry) {
  return new Promise((resolve, reject) => entry.file(resolve, reject));
}

/**
 * @param {string} name
 * @param {Blob | string} content
 */
export function saveFile(name, content) {
  // A browser would append an extension to `name` for any more specific type.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_TIMEOUT_MS);
}

/** @param {Blob} blob */
export async function computeDigest(blob) {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer())).toHex();
}
