// What the user can do to faces and piles. Each edit is one step, and returns a sentence that says what it did.

const TITLES = { loose: "In no group", unclear: "Too blurred to recognise", out: "Left out" };

function titleOf(pile) {
  return TITLES[pile] ?? (personOf(pile) || `Group ${numberOf(pile)}`);
}

/** The names of the model's people and of the piles. */
function knownNames(piles = currentPiles()) {
  const names = new Set([...data.people, ...[...piles.keys()].map(personOf)]);
  names.delete("");
  return [...names];
}

/** A typed name, spelt as it is among the known `names` if it differs from one of them only in letter case. */
function spelt(typed, names) {
  const name = tidied(typed);
  return names.includes(name) ? name : (names.find((known) => isSameName(known, name)) ?? name);
}

function newGroup() {
  const piles = [...data.faces.map((face) => face.pile), ...currentPiles().keys()];
  const highest = piles.reduce((most, pile) => Math.max(most, numberOf(pile)), 0);
  return `group:${highest + 1}@${data.edition}`;
}

/** The names that are ruled out for a face, with one more. */
function ruledOutWith(face, name) {
  const { not } = decisionOn(face);
  return !name || isRuledOut(face, name) ? not : [...not, name];
}

/** The change that moves a face to a pile. The name that it loses is ruled out, unless it is only `renamed`. */
function movedTo(pile, face, { renamed = false } = {}) {
  const from = pileOf(face);
  if (from === pile) return [face, { pile }];
  const not = ruledOutWith(face, renamed ? "" : personOf(from)).filter((name) => !isSameName(name, nameOf(pile)));
  return [face, { pile, not, was: from, isUndone: decisionOn(face).isUndone || from === "out" }];
}

function describeMove(faces, pile) {
  if (pile === "out") {
    const names = [...new Set(faces.map((face) => personOf(pileOf(face))))].filter(Boolean);
    const ruledOut = names.length > 0 ? `, or offered as ${names.join(" or ")} again` : "";
    return `Left out ${counted(faces.length)}, which will not be learnt${ruledOut}.`;
  }
  if (!nameOf(pile)) return `Moved ${counted(faces.length)} to ${titleOf(pile)}.`;
  const moving = new Set(faces);
  const others = everyFace.filter((face) => pileOf(face) === pile && !moving.has(face)).length;
  if (others === 0) return `Named ${counted(faces.length)} ${nameOf(pile)}.`;
  return `Added ${counted(faces.length)} to ${nameOf(pile)}, who now has ${counted(others + faces.length)}.`;
}

function move(faces, pile) {
  return takeStep(describeMove(faces, pile), faces.map((face) => movedTo(pile, face)));
}

/** Move faces to a typed name, or to a new group if the name is empty. */
function moveToName(faces, typed) {
  const name = spelt(typed, knownNames());
  return move(faces, name ? `name:${name}` : newGroup());
}

/** Say that faces are not the person whose pile they are in. Several stay together as a new group. */
function takeNameAway(faces) {
  const name = personOf(pileOf(faces[0]));
  const pile = faces.length > 1 ? newGroup() : "loose";
  const said = `Took the name ${name} away from ${counted(faces.length)}, now under “${titleOf(pile)}”.`;
  return takeStep(said, faces.map((face) => movedTo(pile, face)));
}

/** Give a typed name to the faces of a whole pile. If the name is in use, the two piles are merged. */
function namePile(faces, typed) {
  const oldName = nameOf(pileOf(faces[0]));
  if (!oldName) return moveToName(faces, typed);
  if (!tidied(typed)) return takeNameAway(faces);

  // A name that was typed on this page may have its letter case corrected.
  const others = knownNames().filter((name) => name !== oldName || data.people.includes(name));
  const name = spelt(typed, others);
  if (name === oldName) return `The model spells this name ${name}. To change that, use “eigenfaces rename”.`;
  const changes = faces.map((face) => movedTo(`name:${name}`, face, { renamed: true }));
  if (others.includes(name)) return takeStep(`Merged ${oldName} (${counted(faces.length)}) into ${name}.`, changes);

  // It is the same person under a new name, so the pile keeps its parts, and whoever was not them still is not.
  for (const [face, fields] of changes) fields.was = decisionOn(face).was;
  for (const face of everyFace.filter((each) => isRuledOut(each, oldName))) {
    // The model may have faces on other pages that keep the old name, so that name then stays ruled out.
    const kept = decisionOn(face).not.filter((other) => !isSameName(other, oldName) || data.people.includes(other));
    changes.push([face, { not: [...kept, name] }]);
  }
  return takeStep(`Renamed ${oldName} to ${name}.`, changes);
}

/** The faces of a pile, by the piles that they came from. */
function partsOf(faces) {
  return Map.groupBy(faces, (face) => decisionOn(face).was ?? data.faces[face].pile);
}

/** Take one part out of a merged pile. It gets back the name that it had, or else it has none. */
function splitOff(faces, origin) {
  const from = pileOf(faces[0]);
  let pile = faces.length > 1 ? newGroup() : "loose";
  if (origin !== from && (nameOf(origin) || origin === "loose")) pile = origin;
  const changes = faces.map((face) => movedTo(pile, face));

  // Without a name to rule out, the page must remember in another way not to suggest the same merge again.
  const leaving = new Set(faces);
  const staying = everyFace.find((face) => pileOf(face) === from && !leaving.has(face));
  if (!personOf(from) && staying !== undefined) {
    for (const [face, fields] of changes) fields.apart = [...decisionOn(face).apart, keys[staying]];
  }
  return takeStep(`Split ${counted(faces.length)} off ${titleOf(from)}, now under “${titleOf(pile)}”.`, changes);
}
