// Showing the work. Names and paths reach the page only through textContent or a property, so they stay text.

const FACES_SHOWN = 8; // on each side of a question, and for each part of a pile that is being split

const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const copyOf = (templateId) => byId(templateId).content.firstElementChild.cloneNode(true);

let sections = new Map(); // the element of each pile, by its place on the page
let shownQuestion = null;

function thumbnail(face) {
  const src = data.faces[face].thumbnail;
  return make("img", { loading: "lazy", src, alt: "A face", title: pictureOf(face).path, face });
}

/** Thumbnails of a few faces from all over a list. */
function sampleOf(faces) {
  const count = Math.min(faces.length, FACES_SHOWN);
  return Array.from({ length: count }, (_, at) => thumbnail(faces[Math.floor((at * faces.length) / count)]));
}

// Each face has one tile, which moves from pile to pile.
const checkboxes = everyFace.map((face) => make("input", { type: "checkbox", ariaLabel: pictureOf(face).path, face }));
const tiles = everyFace.map((face) => {
  const tile = make("div", { className: "face" });
  tile.append(thumbnail(face), checkboxes[face]);
  return tile;
});

const selectedFaces = () => everyFace.filter((face) => checkboxes[face].checked);
const nameFieldOf = (section) => section.querySelector(".name");

/** Like `replaceChildren`, but the children that stay are not touched. That is quicker, and it keeps the focus. */
function arrange(parent, children) {
  const staying = new Set(children);
  for (const child of [...parent.children]) {
    if (!staying.has(child)) child.remove();
  }
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function placeholderFor(pile) {
  if (guessOf(pile)) return `${guessOf(pile)}?`;
  return numberOf(pile) ? `${titleOf(pile)}: type a name` : titleOf(pile);
}

/** Make a section show a pile and its faces, unless it does so already. */
function fillSection(section, pile, faces) {
  if (section.pile === pile && String(section.faces) === String(faces)) return;
  section.pile = pile;
  section.faces = faces;
  section.dataset.kind = pile.split(":")[0];

  const field = nameFieldOf(section);
  field.value = nameOf(pile);
  field.placeholder = placeholderFor(pile);
  field.disabled = pile in TITLES;

  const guess = guessOf(pile);
  const remark = guess ? ", guessed by the model and not saved until you confirm" : "";
  section.querySelector(".count").textContent = counted(faces.length) + remark;
  section.querySelector(".confirm").textContent = `Yes, ${faces.length > 1 ? "these are all" : "this is"} ${guess}`;
  section.querySelector(".confirm").hidden = !guess;
  section.querySelector(".split").hidden = pile in TITLES || Boolean(guess) || partsOf(faces).size < 2;
  section.querySelector(".unfold").hidden = pile !== "unclear";

  arrange(section.querySelector(".faces"), faces.map((face) => tiles[face]));
  faces.forEach((face, place) => (checkboxes[face].tabIndex = place ? -1 : 0)); // Tab stops once in each pile.
}

/** A pile is placed by its middle face, so it stays put when it gets a name, or gains or loses a few faces. */
function placeOf(pile, faces) {
  if (pile in TITLES) return everyFace.length + Object.keys(TITLES).indexOf(pile);
  return faces[Math.floor(faces.length / 2)];
}

function showPiles(piles) {
  const earlier = sections;
  sections = new Map();
  for (const [pile, faces] of [...piles].sort((first, second) => placeOf(...first) - placeOf(...second))) {
    const place = placeOf(pile, faces);
    const section = earlier.get(place) ?? copyOf("pile");
    fillSection(section, pile, faces);
    sections.set(place, section);
  }
  arrange(byId("piles"), [...sections.values()]);
}

/** Offer the known names in every name field. Each change of the list is slow if there are thousands of fields. */
function showNames(names) {
  const list = byId("names");
  if (String([...list.options].map((option) => option.value)) === String(names)) return;
  list.replaceChildren(...names.map((value) => make("option", { value })));
}

function showSide(figure, title, faces, images = sampleOf(faces)) {
  const shown = faces.length > FACES_SHOWN ? `, of which ${FACES_SHOWN} are shown` : "";
  figure.querySelector("div").replaceChildren(...images);
  figure.querySelector("figcaption").textContent = faces.length ? `${title}: ${counted(faces.length)}${shown}` : title;
}

function showQuestion(question) {
  if (JSON.stringify(question) === JSON.stringify(shownQuestion)) return;
  shownQuestion = question;
  byId("question").hidden = !question;
  if (!question) return;

  const { name, left, right, pile } = question;
  const [leftFigure, rightFigure] = byId("question").querySelectorAll("figure");
  byId("asking").textContent = name ? `Is the person on the left ${name}?` : "Are these the same person?";
  showSide(leftFigure, titleOf(pileOf(left[0])), left);

  // The faces that the user has named show best who is meant. The model's guesses are the last resort.
  const named = right.filter((face) => pileOf(face) === pile);
  const portrait = data.portraits[pile];
  if (named.length > 0) showSide(rightFigure, titleOf(pile), named);
  else if (portrait) showSide(rightFigure, `${name}, from the model`, [], [make("img", { src: portrait, alt: name })]);
  else showSide(rightFigure, `Guessed to be ${name}`, right);
  waitUntilSeen();
}

function showSelection() {
  const faces = selectedFaces();
  const people = new Set(faces.map((face) => personOf(pileOf(face))));
  const [person] = people;
  byId("selection").hidden = faces.length === 0;
  byId("selected").textContent = `Move ${counted(faces.length)} to`;
  byId("not-them").hidden = people.size !== 1 || !person;
  byId("not-them").textContent = `Not ${person}`;
}

/** Show how far the work has got, and what is left to do to get it into a model. */
function showProgress(piles) {
  const countIn = (isWanted) => [...piles].reduce((sum, [pile, faces]) => sum + (isWanted(pile) ? faces.length : 0), 0);
  const [named, guessed, all] = [countIn(nameOf), countIn(guessOf), countIn((pile) => pile !== "unclear")];
  const toConfirm = guessed ? `, ${guessed.toLocaleString("en")} to confirm` : "";
  const unclear = everyFace.length - all;
  const rest = toConfirm + (unclear ? `; ${unclear.toLocaleString("en")} more too blurred to recognise` : "");
  byId("status").textContent = `${named.toLocaleString("en")} of ${all.toLocaleString("en")} named${rest}`;
  byId("about-guesses").hidden = guessed === 0;
  byId("unconfirmed").hidden = guessed === 0;

  const step = latestStep();
  byId("undo").disabled = !step;
  byId("undo").title = step ? `Undo this: ${step.said}` : "";

  const isSaved = work.lastSave?.page === location.pathname;
  const hasChanges = unsavedFaces().length > 0;
  byId("unsaved").hidden = !hasChanges;
  byId("before-saving").hidden = isSaved;
  byId("after-saving").hidden = !isSaved;
  byId("outdated").hidden = !hasChanges;
  byId("saved-file").textContent = byId("saved-as").placeholder = isSaved ? work.lastSave.file : "";
  byId("command").textContent = isSaved ? command(byId("saved-as").value) : "";

  byId("storage-unavailable").hidden = storageProblem !== "unavailable";
  byId("storage-full").hidden = storageProblem !== "full";
}

function show() {
  const piles = currentPiles();
  showPiles(piles);
  showNames(knownNames(piles));
  showQuestion(nextQuestion());
  showSelection();
  showProgress(piles);
}

/** Tell the user what has just happened. */
function say(sentence) {
  byId("said").textContent = sentence;
}

function showPhotograph(face) {
  const { path, url, size } = pictureOf(face);
  const { box } = data.faces[face];
  const image = make("img", { src: url, alt: "The photograph" });
  image.onerror = () => byId("photograph").replaceChildren("The photograph has been moved or deleted.");
  const frame = make("div", { hidden: !box });
  if (box) {
    const [left, top, width, height] = box.map((pixels, at) => `${(100 * pixels) / size[at % 2]}%`);
    Object.assign(frame.style, { left, top, width, height });
  }
  byId("photograph").replaceChildren(image, frame);
  byId("caption").textContent = path;
  byId("viewer").showModal();
}

/** Show the parts that a pile was put together from. `onChoice` gets the faces and the origin of the chosen one. */
function showParts({ pile, faces }, onChoice) {
  const rows = [...partsOf(faces)].map(([origin, part]) => {
    const row = copyOf("part");
    const title = guessOf(origin) ? `Guessed to be ${guessOf(origin)}` : `From “${titleOf(origin)}”`;
    showSide(row.querySelector("figure"), title, part);
    row.querySelector("button").onclick = (event) => event.detail <= 1 && onChoice(part, origin);
    return row;
  });
  byId("splitting").textContent = `Which faces do not belong to ${titleOf(pile)}?`;
  byId("parts").replaceChildren(...rows);
  byId("splitter").showModal();
}
