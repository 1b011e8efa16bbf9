// The section "People as points".
const MARGIN = 15; // the space around the points, in the chart's units
const chart = byId("scatter");
const names = data.points.some((point) => point.name === null) ? [...data.people, null] : data.people;
let current, isPinned;

const picturesOf = (name) => data.points.filter((point) => point.name === name);

function show(point, pinned) {
  const isNewPerson = point.name !== current?.name;
  current = point;
  isPinned = pinned;
  for (const each of data.points) {
    each.dot.classList.toggle("same", each.name === point.name);
    each.dot.classList.toggle("chosen", each === point);
  }
  if (isNewPerson) byId("pictures").replaceChildren(...picturesOf(point.name).map(buttonFor));
  for (const each of picturesOf(point.name)) {
    each.button.ariaPressed = pinned && each === point;
    each.button.classList.toggle("current", each === point);
  }
  const [name, path] = byId("pointed").querySelectorAll(".name");
  name.textContent = name.title = point.name ?? "no name";
  path.textContent = path.title = point.path;
  byId("pointed").querySelector("img").src = data.thumbnails[point.thumbnail];
  byId("pin").textContent = pinned ? "Pinned. Click it again or press Esc to unpin it." : "";
  byId("person").selectedIndex = names.indexOf(point.name);
}

function togglePin(point) {
  show(point, !(isPinned && point === current));
}

function buttonFor(point) {
  point.button = make("button", { type: "button", title: point.path });
  point.button.append(make("img", { src: data.thumbnails[point.thumbnail], alt: point.path }));
  point.button.addEventListener("click", () => togglePin(point));
  return point.button;
}

function nearestTo(event) {
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
  const distance = (point) => Math.hypot(point.across - at.x, point.down - at.y);
  return data.points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}

// The same person's next picture in the direction (x, y) of the screen, or this one if there is none.
function nextPicture([x, y]) {
  const along = (point) => x * point.across + y * point.down;
  const ordered = picturesOf(current.name).sort((a, b) => along(a) - along(b));
  return ordered[ordered.indexOf(current) + 1] ?? current;
}

function showPerson(index) {
  show(picturesOf(names.at(index % names.length))[0], true);
}

function drawPoints() {
  const { width, height } = chart.viewBox.baseVal;
  const scale = (key, from, to) => {
    const values = data.points.map((point) => point[key]);
    const low = Math.min(...values), range = Math.max(...values) - low;
    return (point) => from + (to - from) * (range ? (point[key] - low) / range : 0.5);
  };
  const across = scale("x", MARGIN, width - MARGIN), down = scale("y", height - MARGIN, MARGIN);
  for (const point of data.points) {
    Object.assign(point, { across: across(point), down: down(point), dot: document.createElementNS(chart.namespaceURI, "circle") });
    const fill = data.colours[names.indexOf(point.name) % data.colours.length];
    const look = { cx: point.across, cy: point.down, r: data.points.length > 500 ? 3.5 : 5, fill };
    for (const [name, value] of Object.entries(look)) point.dot.setAttribute(name, value);
    chart.append(point.dot);
  }
}

function resetScatter() {
  show(picturesOf(names[0])[0], false);
}

function setUpScatter() {
  drawPoints();
  byId("person").append(...names.map((name) => new Option(name ?? "no name")));
  byId("person").addEventListener("change", () => showPerson(byId("person").selectedIndex));
  chart.addEventListener("pointermove", (event) => isPinned || show(nearestTo(event), false));
  chart.addEventListener("click", (event) => togglePin(nearestTo(event)));
  byId("pointed").querySelector("img").addEventListener("click", () => togglePin(current));
  chart.addEventListener("keydown", (event) => {
    const turn = { PageDown: 1, PageUp: -1 }[event.key];
    if (ARROWS[event.key]) show(nextPicture(ARROWS[event.key]), true);
    else if (turn) showPerson(names.indexOf(current.name) + turn);
    else return;
    event.preventDefault();
  });
  // Escape works on the whole page, because the list of people and the pictures below the chart also pin a point.
  addEventListener("keydown", (event) => event.key === "Escape" && show(current, false));
  byId("reset-scatter").addEventListener("click", resetScatter);
}
