// Keeping the work in the browser's storage, where other tabs and later pages of the same model find it.
//
// Firefox gives every file a storage of its own, so a copy of this page would start empty. There, the work is also
// kept by shelf.html, a small page that is installed with eigenfaces and so has the same path for every copy.

const STORAGE_KEY = `eigenfaces names 1 ${data.album}`; // Raise the number if the form of the work changes.

let storageProblem = null; // "unavailable" or "full"
let lastText = null; // the stored work as this tab last saw it
let shelf = null; // the window of shelf.html, once it has answered

/** Take over the work in a stored text if it is newer than this tab's. Returns whether it was. */
function takeOverIfNewer(text) {
  if (!text) return false;
  try {
    const stored = JSON.parse(text);
    if (!(stored.changedAt > work.changedAt)) return false;
    takeOver({ ...emptyWork(), ...stored, decisions: new Map(unpacked(stored.decisions)) });
    return true;
  } catch {
    return false; // The text is damaged, and the next change will replace it.
  }
}

/** Catch up with what an earlier visit or another tab has stored. Returns whether there was anything new. */
function readStorage() {
  try {
    const text = localStorage.getItem(STORAGE_KEY);
    if (text === lastText) return false;
    lastText = text;
    return takeOverIfNewer(text);
  } catch {
    storageProblem = "unavailable";
    return false;
  }
}

/** Store the work. If there is no room, the oldest steps of the undo history make way. */
function writeStorage() {
  work.changedAt = Math.max(Date.now(), work.changedAt + 1);
  let steps = work.steps;
  while (true) {
    const text = JSON.stringify({ ...work, steps, decisions: packed(work.decisions) });
    try {
      localStorage.setItem(STORAGE_KEY, text);
      lastText = text;
      storageProblem = null;
      work.steps = steps;
      shelf?.postMessage({ key: STORAGE_KEY, text }, "*");
      return;
    } catch (error) {
      storageProblem = error.name === "QuotaExceededError" ? "full" : "unavailable";
      if (storageProblem === "unavailable" || steps.length === 0) return;
      steps = steps.slice(Math.ceil(steps.length / 2));
    }
  }
}

/** Call `onNews` whenever newer work arrives from another tab or the shelf, and `onProblem` if the shelf is full. */
function watchStorage(onNews, onProblem) {
  window.addEventListener("storage", () => readStorage() && onNews());
  if (!navigator.userAgent.includes("Firefox")) return;

  const frame = document.createElement("iframe");
  frame.hidden = true;
  frame.src = data.shelf;
  frame.addEventListener("load", () => frame.contentWindow.postMessage({ key: STORAGE_KEY }, "*"));
  window.addEventListener("message", ({ source, data: message }) => {
    if (source !== frame.contentWindow || message.key !== STORAGE_KEY) return;
    shelf = source;
    if (message.isFull) onProblem();
    else if (takeOverIfNewer(message.text)) onNews();
  });
  document.body.append(frame);
}
