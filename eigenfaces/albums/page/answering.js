// Making sure that a click or a key answers only a question that the user has seen.

// A new question cannot be answered for this many milliseconds. It is the usual limit for a double-click, and less
// than anybody needs to compare two faces.
const TIME_TO_SEE = 500;
const ANSWERS = { yes: answerYes, no: answerNo, skip };

let nextFrame = null;
let seeingTimer = null;
let pressedOn = null; // the question that could be answered when the mouse button went down

function setAnswerable(isAnswerable) {
  for (const id of Object.keys(ANSWERS)) byId(id).setAttribute("aria-disabled", !isAnswerable);
}

const isAnswerable = () => shownQuestion !== null && byId("yes").getAttribute("aria-disabled") === "false";

/** Accept no answer until the user has had time to look. Unlike `disabled`, this lets a button keep the focus. */
function waitUntilSeen() {
  setAnswerable(false);
  cancelAnimationFrame(nextFrame);
  clearTimeout(seeingTimer);
  // The time starts when the page is next drawn, which may be much later if it is large or in a hidden tab.
  nextFrame = requestAnimationFrame(() => {
    seeingTimer = setTimeout(() => setAnswerable(true), TIME_TO_SEE);
  });
}

function isQuestionOnScreen() {
  const { top, bottom } = byId("asking").getBoundingClientRect();
  const firstFace = byId("question").querySelector("img").getBoundingClientRect();
  return top + bottom > 2 * byId("bar").getBoundingClientRect().bottom && firstFace.bottom <= innerHeight;
}

/** Answer the question on the screen. A name that is half typed stays in its field, and is not given to anybody. */
function answer(id) {
  const question = shownQuestion;
  const draft = takeDraft();
  act(() => ANSWERS[id](question));
  if (draft) restoreDraft(draft);
  if (shownQuestion) byId("question").scrollIntoView({ block: "nearest" });
}

/** A key may be pressed without looking, so one that comes too early or off the screen only shows the question. */
function answerByKey(id) {
  if (!shownQuestion) return;
  if (isAnswerable() && isQuestionOnScreen()) {
    answer(id);
  } else {
    if (!isQuestionOnScreen()) byId("question").scrollIntoView();
    waitUntilSeen();
  }
}

for (const id of Object.keys(ANSWERS)) {
  byId(id).addEventListener("mousedown", (event) => {
    pressedOn = isAnswerable() ? shownQuestion : null;
    // Leaving a name field would give its name to the pile, and that could change the question before the click ends.
    if (hasDraft()) event.preventDefault();
  });
  byId(id).addEventListener("click", ({ detail: clicks }) => {
    if (clicks === 0) answerByKey(id); // Enter or Space
    else if (clicks === 1 && pressedOn && pressedOn === shownQuestion) answer(id);
  });
}
