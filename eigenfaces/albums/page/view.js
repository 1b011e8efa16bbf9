// Showing the work. Names and paths only reach the page through textContent or a property, so they stay text.
const FACES_A_SIDE = 4; // The most faces on each side of a question, so that they fit on a phone.
const TITLES = { loose: "In no group", out: "Left out" };
const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const counted = (count) => `${count.toLocaleString("en")} face${count === 1 ? "" : "s"}`;
const selectedFaces = () => everyFace.filter((face) => checkboxes[face].checked);
let sections = new Map();

function thumbnail(face) {
  const { path, box } = data.faces[face];
  const src = data.pictures[path].thumbnails[box?.join(" ") ?? ""];
  return make("img", { loading: "lazy", src, alt: "A face", title: path, onclick: () => showPhotograph(face) });
}

const checkboxes = data.faces.map(({ path }, face) => make("input", { type: "checkbox", ariaLabel: path, face }));
const tiles = everyFace.map(() => make("div", { className: "face" }));
tiles.forEach((tile, face) => tile.append(thumbnail(face), checkboxes[face]));

// Like replaceChildren, but what stays is not touched. That is quicker, and it keeps the focus.
function arrange(parent, children) {
  const staying = new Set(children);
  for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function sectionFor(pile, faces, section = byId("pile").content.firstChild.cloneNode(true)) {
  if (section.pile === pile && String(section.faces) === String(faces)) return section;
  const placeholder = TITLES[pile] ?? (numberOf(pile) ? `Group ${numberOf(pile)}: type a name` : "");
  Object.assign(section.querySelector("input"), { value: nameOf(pile), placeholder, disabled: pile in TITLES });
  section.querySelector("span").textContent = counted(faces.length);
  arrange(section.querySelector(".faces"), faces.map((face) => tiles[face]));
  faces.forEach((face, place) => (checkboxes[face].tabIndex = place ? -1 : 0)); // Tab stops once in each pile.
  return Object.assign(section, { pile, faces });
}

function showPiles() {
  const members = Map.groupBy(everyFace, (face) => work.piles[face]);
  // A section is placed by its middle face, so it stays put when it gets a name, or gains or loses a few faces.
  const placeOf = ([pile, faces]) => ({ loose: tiles.length, out: tiles.length + 1 })[pile] ?? faces[faces.length >> 1];
  const piles = [...members].sort((a, b) => placeOf(a) - placeOf(b));
  sections = new Map(piles.map((each) => [placeOf(each), sectionFor(...each, sections.get(placeOf(each)))]));
  arrange(byId("piles"), [...sections.values()]);
  const names = new Set([...members.keys()].map(nameOf).filter(Boolean).concat(data.people));
  byId("names").replaceChildren(...[...names].map((value) => make("option", { value })));
}

function showQuestion(sides) {
  const name = nameOf(pileOf(sides[1]));
  byId("asking").textContent = name ? `Is the person on the left ${name}?` : "Are these the same person?";
  document.querySelectorAll("figure").forEach((figure, index) => {
    const images = facesOn(sides[index]).slice(0, FACES_A_SIDE).map(thumbnail);
    if (!images.length) images.push(make("img", { src: data.portraits[sides[index]], alt: name }));
    figure.replaceChildren(...images);
  });
}

function showSelection() {
  byId("selection").hidden = !selectedFaces().length;
  byId("selected").textContent = `Move ${counted(selectedFaces().length)} to`;
}

function showPhotograph(face) {
  const { path, box } = data.faces[face];
  const { url, size } = data.pictures[path];
  const [left, top, width, height] = (box ?? []).map((pixels, index) => `${(100 * pixels) / size[index % 2]}%`);
  const frame = make("div", { hidden: !box });
  Object.assign(frame.style, { left, top, width, height });
  const onerror = () => byId("photograph").replaceChildren("The photograph has been moved or deleted.");
  byId("photograph").replaceChildren(make("img", { src: url, alt: "The photograph", onerror }), frame);
  byId("caption").textContent = path;
  byId("viewer").showModal();
}

function show() {
  const [named, question] = [work.piles.filter(nameOf).length, nextQuestion()];
  showPiles();
  showSelection();
  if (question) showQuestion(question);
  byId("question").hidden = !question;
  byId("status").textContent = `${named.toLocaleString("en")} of ${tiles.length.toLocaleString("en")} named`;
  byId("command").textContent = command(byId("saved-as").value);
  byId("undo").disabled = !earlier.length;
}
