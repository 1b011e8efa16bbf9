// What the mouse and the keys do.
const shownFaces = () => [...sections.values()].flatMap((section) => section.faces);

// Do something to the work, keep the result in the browser's storage, and show it.
function act(action) {
  try {
    action();
    localStorage.setItem(data.album, JSON.stringify(work));
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    byId("forgetful").hidden = false; // Storage is forbidden, or full.
  }
  show();
}

function goOnFrom(input) {
  const all = [...sections.values()];
  const later = all.slice(all.indexOf(input.closest("section")) + 1).find(({ pile }) => numberOf(pile));
  input.blur(); // which reports the new name
  (later?.querySelector("input") ?? byId(nextQuestion() ? "yes" : "save")).focus();
}

// With no pile, the selected faces stay where they are. The focus goes to the face that followed them.
function finishSelection(pile) {
  const [faces, selected] = [shownFaces(), selectedFaces()];
  if (!selected.length) return;
  for (const face of selected) checkboxes[face].checked = false;
  byId("selection").reset();
  act(() => pile && move(selected, pile));
  checkboxes[faces[faces.indexOf(selected.at(-1)) + 1] ?? selected[0]].focus({ preventScroll: true });
}

function pressOnFace({ target, key }) {
  const columns = getComputedStyle(target.closest(".faces")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const [faces, own] = [shownFaces(), target.closest("section").faces];
  // Beyond the edge of its pile, a step ends on the nearest face of the next.
  const place = Math.min(Math.max(own.indexOf(target.face) + step, -1), own.length);
  if (step) checkboxes[faces[faces.indexOf(own[0]) + place]]?.focus();
  if (key === "Enter") showPhotograph(target.face);
}

// A key must not answer a question that is off the screen, so there it only brings the question back.
const isAsking = () => byId("asking").getBoundingClientRect().top > 0;
const answerWith = (id) => (isAsking() ? byId(id).click() : byId("question").scrollIntoView());
const KEYS = {
  y: () => answerWith("yes"),
  n: () => answerWith("no"),
  m: () => byId("destination").focus(),
  delete: () => finishSelection("out"),
  backspace: () => finishSelection("out"),
  escape: () => finishSelection(null),
  "ctrl+z": () => byId("undo").click(),
  "ctrl+s": () => (document.activeElement.blur(), byId("save").click()),
};

onkeydown = (event) => {
  if (byId("viewer").open || event.isComposing || event.altKey) return;
  const { target } = event;
  const key = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.key?.toLowerCase()}`;
  const isTyping = target.type === "text" && !["ctrl+s", "escape", target.value ? "" : "ctrl+z"].includes(key);
  if (target.matches(".face input") && /^(arrow|enter)/.test(key)) pressOnFace(event);
  else if (target.matches(".heading input") && key === "enter") goOnFrom(target);
  else if (KEYS[key] && !isTyping && !event.repeat) KEYS[key]();
  else return;
  event.preventDefault();
};

byId("piles").onclick = ({ target }) => {
  if (target.matches("button")) for (const face of target.closest("section").faces) checkboxes[face].checked = true;
  showSelection();
};
byId("piles").onchange = ({ target }) => {
  if (target.type === "text") act(() => move(target.closest("section").faces, pileFor(target.value)));
};
byId("selection").onsubmit = () => finishSelection(pileFor(byId("destination").value));
byId("leave-out").onclick = KEYS.delete;
byId("deselect").onclick = KEYS.escape;
for (const id of ["yes", "no"]) {
  byId(id).onclick = () => {
    act(() => answer(id === "yes"));
    byId("question").scrollIntoView({ block: "nearest" }); // The next question may be partly off the screen.
  };
}
byId("undo").onclick = () => act(() => (work = earlier.pop()));
byId("saved-as").oninput = show;
byId("command").onfocus = ({ target }) => getSelection().selectAllChildren(target); // ready to be copied
byId("save").onclick = () => {
  make("a", { href: URL.createObjectURL(new Blob([manifest()], { type: "text/csv" })), download: "names.csv" }).click();
  byId("command").focus({ preventScroll: true }); // The style sheet then brings it into sight.
};
onstorage = () => act(() => (work = JSON.parse(localStorage.getItem(data.album)) ?? work)); // as another tab left it
onstorage();
