// The user's work: which pile each face is in, and which questions got a "no". It knows nothing of the screen.
// A pile is "name:Ann", "group:3", "loose" or "out". A face is its number in data.faces.
const data = JSON.parse(document.getElementById("data").textContent);
const everyFace = [...data.faces.keys()];
const earlier = [];
let work = { piles: data.faces.map((face) => face.pile), refused: [] };

const nameOf = (pile) => (pile.startsWith("name:") ? pile.slice("name:".length) : "");
const numberOf = (pile) => (pile.startsWith("group:") ? Number(pile.slice("group:".length)) : 0);

function change(changes) {
  earlier.push(work);
  work = { ...work, ...changes };
}

function move(faces, pile) {
  change({ piles: [...work.piles] });
  for (const face of faces) work.piles[face] = pile;
}

// The pile for a typed name, which is tidied as in a model. No name gives a new group.
function pileFor(typed) {
  const name = typed.normalize("NFC").replace(/\s+/g, " ").trim();
  return name ? `name:${name}` : `group:${1 + Math.max(...work.piles.map(numberOf))}`;
}

// A side of a question is a face, which stands for its pile unless it is loose, or else a person of the model.
const pileOf = (side) => work.piles[side] ?? side;
const whoIs = (side) => (pileOf(side) === "loose" ? side : pileOf(side));
const facesOn = (side) => everyFace.filter((face) => whoIs(face) === whoIs(side));

// The next one worth asking, with any name on its second side. A "no" also holds for what its sides were merged into.
function nextQuestion() {
  const keyOf = (sides) => JSON.stringify(sides.map(whoIs).sort());
  const refused = new Set(work.refused.map(keyOf));
  const standing = (side) => (nameOf(pileOf(side)) ? 2 : numberOf(pileOf(side)) ? 1 : 0);
  const isSettled = (piles) => piles[0] === piles[1] || piles.every(nameOf) || piles.includes("out");
  const next = data.questions.find((sides) => !isSettled(sides.map(pileOf)) && !refused.has(keyOf(sides)));
  return next?.toSorted((a, b) => standing(a) - standing(b));
}

function answer(isOnePerson) {
  const [first, second] = nextQuestion();
  if (!isOnePerson) change({ refused: [...work.refused, [first, second]] });
  else move(facesOn(first), pileOf(second));
}
