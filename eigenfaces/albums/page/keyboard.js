// What the keys do.

const SHORTCUTS = {
  y: () => answerByKey("yes"),
  n: () => answerByKey("no"),
  m: () => byId("destination").focus(),
  delete: leaveOutSelection,
  backspace: leaveOutSelection,
  escape: () => finishSelection(null),
  "ctrl+z": () => byId("undo").click(),
  "ctrl+s": save,
};

let lastEnter = -Infinity; // when Enter was last pressed in a name field

/** Go from one face to another with an arrow key. Beyond the edge of its pile, a step ends on the next pile. */
function stepFrom(checkbox, key) {
  const columns = getComputedStyle(checkbox.closest(".faces")).gridTemplateColumns.split(" ").length;
  const step = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
  const own = checkbox.closest("section").faces;
  const all = shownFaces();
  const place = Math.min(Math.max(own.indexOf(checkbox.face) + step, -1), own.length);
  checkboxes[all[all.indexOf(own[0]) + place]]?.focus();
}

function pressEnterIn(field) {
  // If Enter is pressed twice by accident, the second one must not pass over a group that the user has not seen.
  if (isDraft(field) || performance.now() - lastEnter >= TIME_TO_SEE) giveNameAndGoOn(field);
  lastEnter = performance.now();
}

/** Carry out a key. Returns whether it was ours, and not the browser's. */
function handleKey(key, { target, repeat }) {
  const isInField = target.type === "text";
  const isShortcut = Object.hasOwn(SHORTCUTS, key);

  if (target.matches(".face input") && key.startsWith("arrow")) {
    stepFrom(target, key);
  } else if (repeat) {
    return key === "enter" || (isShortcut && (!isInField || key === "ctrl+s")); // A held key acts only once.
  } else if (target.matches(".face input") && key === "enter") {
    showPhotograph(target.face);
  } else if (target.matches(".name") && key === "enter") {
    pressEnterIn(target);
  } else if (key === "escape" && hasDraft()) {
    takeDraft();
  } else if (target.matches("#asking, #said") && (key.length === 1 || key === "backspace")) {
    // The focus rests here after the last name, and the user may be typing on.
  } else if (isInField && !(key === "ctrl+s" || key === "escape" || (key === "ctrl+z" && !target.value))) {
    return false;
  } else if (isShortcut) {
    SHORTCUTS[key]();
  } else {
    // A Y or an N that closely follows another letter is part of a word, and no answer.
    if (/^\p{L}$/u.test(key)) waitUntilSeen();
    return false;
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]") || event.isComposing || event.altKey || !event.key) return;
  const key = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.key.toLowerCase()}`;
  if (handleKey(key, event)) event.preventDefault();
});
