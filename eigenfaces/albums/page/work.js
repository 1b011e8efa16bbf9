// The user's work, and the history that lets them undo it. This file knows nothing of the screen.
//
// The work holds a *decision* for each face that the user has touched. All the pages of one model share the work, so
// it may also hold decisions about faces that are not on this page.

const NO_DECISION = {
  pile: null, // where the user put the face; null leaves it where the page had it
  not: [], // the names that the user took away from it, or answered No to
  apart: [], // the keys of faces without a name that the user said are somebody else
  was: null, // the pile that it came from, by which a merge can be split
  savedAt: 0, // when this decision was saved in a names file, or 0
  wasSaved: false, // whether any names file has had a row for the face
  isUndone: false, // whether the user has taken back something that a model may have been told
};
const MOST_STEPS = 500;

function emptyWork() {
  return {
    changedAt: 0,
    decisions: new Map(), // by the key of the face
    steps: [], // for Undo, the latest last: what the page `said`, and the packed decisions from `before`
    lastSave: null, // the `file` name, its `time`, and the `page` that saved it
  };
}

let work = emptyWork();
const ownKeys = everyFace.map(keyFor);
let keys = ownKeys; // for each face, the key of its decision. Copies of one picture share their keys.

/** Replace the work, for example with stored work. The boxes in its keys may differ a little from this page's. */
function takeOver(otherWork) {
  work = otherWork;
  const own = new Set(ownKeys);
  const earlierKeys = new Map();
  for (const key of work.decisions.keys()) {
    if (own.has(key)) continue;
    const face = findFace(key.slice(0, HASH_DIGITS), key.slice(HASH_DIGITS + 1));
    if (face !== undefined) earlierKeys.set(ownKeys[face], key);
  }
  keys = ownKeys.map((key) => (work.decisions.has(key) ? key : (earlierKeys.get(key) ?? key)));
}

/** Whether a decision belongs in a names file. Joining groups without a name does not. */
function saysSomething({ pile, not, isUndone }) {
  return Boolean(nameOf(pile)) || pile === "out" || not.length > 0 || isUndone;
}

/** Whether a saved decision names somebody who has been removed from the model since. They must not come back. */
function isOfRemovedPerson({ pile, savedAt }) {
  const isOlder = savedAt > 0 && savedAt < data.removedBy;
  return isOlder && nameOf(pile) !== "" && !data.people.some((name) => isSameName(name, nameOf(pile)));
}

/**
 * What holds for a face: the decision in the work, or else the `start` that came from the model or from saved names.
 *
 * The start wins over a decision that was saved before it, because the model may have been changed since, for
 * example by `eigenfaces rename`. It never wins over a decision that has not been saved.
 */
function decisionOn(face) {
  const own = work.decisions.get(keys[face]);
  const start = data.faces[face].start;
  if (!start) return !own || isOfRemovedPerson(own) ? NO_DECISION : own;
  if (!own) return { ...NO_DECISION, pile: start.pile, not: start.not };
  const isOutdated = own.savedAt > 0 && own.savedAt < start.time;
  if (saysSomething(own) && !isOutdated) return own;
  const ownGroup = numberOf(own.pile) ? own.pile : null; // Only the browser knows of the user's own groups.
  return { ...own, pile: start.pile ?? ownGroup, not: start.not, isUndone: false };
}

function isRuledOut(face, name) {
  return decisionOn(face).not.some((other) => isSameName(other, name));
}

/** The pile that a face is in now. */
function pileOf(face) {
  const pile = decisionOn(face).pile ?? data.faces[face].pile;
  return guessOf(pile) && isRuledOut(face, guessOf(pile)) ? "loose" : pile;
}

/** The faces of each pile. */
function currentPiles() {
  return Map.groupBy(everyFace, pileOf);
}

/** Turn [key, decision] pairs into [decision, keys] pairs. Many faces have equal decisions, so this saves space. */
function packed(pairs) {
  const alike = Map.groupBy(pairs, ([, decision]) => JSON.stringify(decision));
  return [...alike.values()].map((same) => [same[0][1], same.map(([key]) => key)]);
}

function unpacked(groups) {
  return groups.flatMap(([decision, itsKeys]) => itsKeys.map((key) => [key, decision]));
}

/**
 * Take one step that Undo can take back. `changes` pairs each face with the new fields of its decision. `said` is the
 * sentence that describes the step to the user, and is returned.
 */
function takeStep(said, changes) {
  const before = new Map();
  const after = new Map();
  for (const [face, fields] of changes) {
    const decision = decisionOn(face);
    before.set(keys[face], { ...decision, isUntouched: !work.decisions.has(keys[face]) });
    after.set(keys[face], { ...decision, ...fields, savedAt: 0 });
  }
  for (const [key, decision] of after) work.decisions.set(key, decision);
  work.steps = [...work.steps, { said, before: packed(before) }].slice(-MOST_STEPS);
  return said;
}

/** The latest step that changed a face on this page, or undefined. */
function latestStep() {
  const here = new Set(keys);
  return work.steps.findLast((step) => step.before.some(([, itsKeys]) => itsKeys.some((key) => here.has(key))));
}

/** Take back the latest step, as far as it concerns the faces on this page. */
function undo() {
  const step = latestStep();
  if (!step) return "There is nothing to undo.";
  const here = new Set(keys);
  const before = unpacked(step.before);
  for (const [key, { isUntouched, ...decision }] of before.filter(([key]) => here.has(key))) {
    // A face that has been saved may be in the model by now, so the next file must take that back.
    const wasSaved = work.decisions.get(key)?.wasSaved ?? false;
    if (isUntouched && !wasSaved) work.decisions.delete(key);
    else work.decisions.set(key, { ...decision, savedAt: 0, wasSaved, isUndone: decision.isUndone || wasSaved });
  }
  step.before = packed(before.filter(([key]) => !here.has(key)));
  work.steps = work.steps.filter((each) => each.before.length > 0);
  return `Undone: ${step.said}`;
}

/** Whether a names file needs a row for this face. */
function needsRow(face) {
  return saysSomething(decisionOn(face));
}

/** The faces whose rows have changed since they were last saved. */
function unsavedFaces() {
  return everyFace.filter((face) => work.decisions.get(keys[face])?.savedAt === 0 && needsRow(face));
}

/** Note that the rows of this page were saved at this time. */
function markSaved(time) {
  for (const face of unsavedFaces()) {
    work.decisions.set(keys[face], { ...decisionOn(face), savedAt: time, wasSaved: true });
  }
}
