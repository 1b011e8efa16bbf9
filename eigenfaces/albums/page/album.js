// The album, as naming.py describes it. Nothing in this file changes while the page is open.
//
// A *face* is its number in `data.faces`. A *pile* is a set of faces that are shown together, and is one of these:
//
//   "name:Ann"      the user has called these faces Ann
//   "guess:Ann"     the model takes them for Ann, and the user has not confirmed that
//   "group:3@5f2c"  they seem to be one person (the ending tells it from group 3 of another page)
//   "loose"         faces that resemble no other
//   "unclear"       faces that are too blurred to recognise
//   "out"           faces that the user has left out

const data = JSON.parse(document.getElementById("data").textContent);
const everyFace = [...data.faces.keys()];

const HASH_DIGITS = 12; // enough to tell millions of pictures apart, and short enough for the browser's storage

/** What follows "kind:" in a pile, or "" if the pile is of another kind. */
function afterPrefix(kind, pile) {
  return pile?.startsWith(`${kind}:`) ? pile.slice(kind.length + 1) : "";
}

const nameOf = (pile) => afterPrefix("name", pile);
const guessOf = (pile) => afterPrefix("guess", pile);
const personOf = (pile) => nameOf(pile) || guessOf(pile);
const numberOf = (pile) => parseInt(afterPrefix("group", pile)) || 0;
const pictureOf = (face) => data.pictures[data.faces[face].picture];
const boxText = (face) => data.faces[face].box?.join(" ") ?? "";

/** A name with normalised accents and spaces, as in a model. */
function tidied(name) {
  return name.normalize("NFC").replace(/\s+/g, " ").trim();
}

/** Whether two names differ at most in letter case. Going through upper case also makes ß equal to ss. */
function isSameName(first, second) {
  return first.toUpperCase().toLowerCase() === second.toUpperCase().toLowerCase();
}

/** A number with its noun, such as "1 face" or "1,200 faces". */
function counted(count, noun = "face") {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The text that stands for a face in the browser's storage. Moving or renaming its picture does not change it. */
function keyFor(face) {
  const picture = pictureOf(face);
  return `${(picture.pixels || picture.digest).slice(0, HASH_DIGITS)} ${boxText(face)}`;
}

// The faces of each picture, under its path and under the start of each of its two hashes.
const facesByPicture = new Map();
for (const face of everyFace) {
  const { path, digest, pixels } = pictureOf(face);
  for (const key of [path, digest.slice(0, HASH_DIGITS), pixels.slice(0, HASH_DIGITS)]) {
    if (!facesByPicture.has(key)) facesByPicture.set(key, []);
    if (key) facesByPicture.get(key).push(face);
  }
}

/** The distance between the centres of two boxes, as a share of their longest side. */
function gapBetween(first, second) {
  if (!first || !second) return 0; // No box means the whole picture.
  const across = first[0] + first[2] / 2 - (second[0] + second[2] / 2);
  const down = first[1] + first[3] / 2 - (second[1] + second[3] / 2);
  return Math.hypot(across, down) / Math.max(first[2], first[3], second[2], second[3]);
}

/** The face at a box in a picture, or undefined. The box may be a little off, since another search may have made it. */
function findFace(pathOrHash, boxAsText) {
  const box = boxAsText ? boxAsText.split(/[\s,]+/).map(Number) : null;
  const candidates = facesByPicture.get(pathOrHash) ?? [];
  if (!box && new Set(candidates.map(keyFor)).size > 1) return undefined;
  const gapTo = (face) => gapBetween(box, data.faces[face].box);
  const near = candidates.filter((face) => gapTo(face) < 0.5);
  return near.sort((first, second) => gapTo(first) - gapTo(second))[0];
}
