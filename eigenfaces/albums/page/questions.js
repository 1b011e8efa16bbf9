// Choosing the next question, "Is this the same person?", and carrying out the answer.
//
// naming.py lists pairs that may be one person, the most likely first. Each end of a pair is one of the model's
// people, as "name:Ann", or a face, which stands for whatever pile it is in by now.

const skipped = new Set(); // the ids of the questions that got "Not sure" during this visit

/** Who one end of a pair is: a pile, or the key of a face if that is loose. A guess counts as its person. */
function whoIs(end) {
  if (typeof end === "string") return end;
  const pile = pileOf(end);
  if (guessOf(pile)) return `name:${guessOf(pile)}`;
  return pile === "loose" ? keys[end] : pile;
}

const idOf = (first, second) => JSON.stringify([whoIs(first), whoIs(second)].sort());

/**
 * For each group, a pair of one face that the user has not touched and one that they have named or moved. When an
 * album grows, the page thus asks whether a group's new faces belong with its earlier ones.
 */
function pairsWithinGroups() {
  const pairs = [];
  for (const [group, faces] of Map.groupBy(everyFace, (face) => data.faces[face].pile)) {
    const untouched = numberOf(group) ? faces.find((face) => !decisionOn(face).pile) : undefined;
    if (untouched === undefined) continue;
    // Faces that the user took out of this very group are known to be somebody else.
    const placed = faces.filter((face) => decisionOn(face).pile && decisionOn(face).was !== group);
    const parts = [...Map.groupBy(placed, pileOf).values()].sort((first, second) => second.length - first.length);
    if (parts.length > 0) pairs.push([untouched, parts[0][0]]);
  }
  return pairs;
}

/** The ids of the pairs that the user has said are two people, without naming either. */
function idsKeptApart() {
  const faceWithKey = new Map(keys.map((key, face) => [key, face]));
  const ids = new Set();
  for (const face of everyFace) {
    for (const key of decisionOn(face).apart) {
      if (faceWithKey.has(key)) ids.add(idOf(face, faceWithKey.get(key)));
    }
  }
  return ids;
}

/** Ranks an end of a pair: a person is above a group, and that is above a loose face. The lower joins the higher. */
function standingOf(end) {
  if (nameOf(whoIs(end))) return 2;
  return numberOf(whoIs(end)) ? 1 : 0;
}

/**
 * The next question that is worth asking, or null. It asks whether the faces on the `left` belong to the `pile` of
 * those on the `right`.
 */
function nextQuestion() {
  const facesOf = Map.groupBy(everyFace, whoIs);
  const keptApart = idsKeptApart();
  const picturesOf = new Map();

  function shareAPicture(faces, who) {
    if (!picturesOf.has(who)) picturesOf.set(who, new Set((facesOf.get(who) ?? []).map(pictureOf)));
    return faces.some((face) => picturesOf.get(who).has(pictureOf(face)));
  }

  for (const pair of [...pairsWithinGroups(), ...data.questions]) {
    const ends = pair.toSorted((first, second) => standingOf(first) - standingOf(second));
    const [leftWho, rightWho] = ends.map(whoIs);
    if (leftWho === rightWho || nameOf(leftWho) || leftWho in TITLES || rightWho in TITLES) continue;
    const id = idOf(...ends);
    if (keptApart.has(id) || skipped.has(id)) continue;
    if (shareAPicture(facesOf.get(leftWho), rightWho)) continue; // Two faces in one photograph are two people.

    const name = nameOf(rightWho);
    const left = facesOf.get(leftWho).filter((face) => !name || !isRuledOut(face, name));
    const right = facesOf.get(rightWho) ?? [];
    if (left.length > 0) return { id, name, left, right, pile: name ? rightWho : pileOf(ends[1]) };
  }
  return null;
}

function answerYes({ name, left, right, pile }) {
  if (name) return takeStep(`Yes. ${describeMove(left, pile)}`, left.map((face) => movedTo(pile, face)));
  const group = pile === "loose" ? newGroup() : pile;
  const said = `Yes. Joined ${counted(left.length)} and ${counted(right.length)} in ${titleOf(group)}.`;
  return takeStep(said, [...left, ...right].map((face) => movedTo(group, face)));
}

function answerNo({ name, left, right }) {
  if (name) {
    const said = `No. ${counted(left.length)} will not be offered as ${name} again.`;
    return takeStep(said, left.map((face) => [face, { not: ruledOutWith(face, name) }]));
  }
  const said = `No. Kept ${counted(left.length)} apart from ${counted(right.length)}.`;
  return takeStep(said, [[left[0], { apart: [...decisionOn(left[0]).apart, keys[right[0]]] }]]);
}

function skip({ id }) {
  skipped.add(id);
  return "Skipped the question. It will be asked again when you next open the page.";
}
