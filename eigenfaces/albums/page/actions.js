// What the buttons and the name fields do.

/** Make an edit to the newest work of any tab, store the result, and show it. */
function act(edit) {
  readStorage();
  const said = edit();
  writeStorage();
  show();
  say(said);
}

/** Put the focus where typing does nothing. From there, Tab leads to the answers if there is a question. */
function rest() {
  byId(shownQuestion ? "asking" : "said").focus();
}

// Name fields. A *draft* is a name that has been typed, but not yet given to its pile.

function isDraft(field) {
  return field.matches(".name") && tidied(field.value) !== nameOf(field.closest("section").pile);
}

const hasDraft = () => isDraft(document.activeElement);

/** Take the draft out of the field that has the focus, if there is one. */
function takeDraft() {
  if (!hasDraft()) return null;
  const field = document.activeElement;
  const { pile, faces } = field.closest("section");
  const draft = { pile, face: faces[0], text: field.value };
  field.value = nameOf(pile);
  return draft;
}

/** Put a draft back above its faces, unless they have been given a name in the meantime. */
function restoreDraft({ pile, face, text }) {
  if (pileOf(face) !== pile && !numberOf(pileOf(face))) return;
  const field = nameFieldOf(tiles[face].closest("section"));
  field.value = text;
  field.focus({ preventScroll: true });
}

function giveName(field) {
  if (!isDraft(field)) return;
  const { pile, faces } = field.closest("section");
  const typed = field.value;
  field.value = nameOf(pile); // The edit may remove the field, which must not count as leaving a draft once more.
  act(() => namePile(faces, typed));
}

/** Give the name in a field to its pile, and go on to the next group that has none. */
function giveNameAndGoOn(field) {
  const all = [...sections.values()];
  const next = all.slice(all.indexOf(field.closest("section")) + 1).find(({ pile }) => numberOf(pile));
  giveName(field);
  if (next?.isConnected) {
    next.scrollIntoView({ block: "nearest" });
    nameFieldOf(next).focus();
  } else {
    rest();
  }
}

byId("piles").addEventListener("focusout", ({ target }) => {
  if (target !== document.activeElement) giveName(target); // Going to another window leaves a draft as it is.
});

// Piles and the selection.

const shownFaces = () => [...sections.values()].flatMap((section) => section.faces);

/** Clear the selection, and make an `edit` to its faces if one is given. The focus goes to the face after them. */
function finishSelection(edit) {
  const selected = selectedFaces();
  if (selected.length === 0) return;
  const faces = shownFaces();
  const following = faces[faces.indexOf(selected.at(-1)) + 1] ?? selected[0];
  for (const face of selected) checkboxes[face].checked = false;
  if (edit) act(() => edit(selected));
  else showSelection();
  byId("selection").reset();
  checkboxes[following].focus({ preventScroll: true });
}

const leaveOutSelection = () => finishSelection((faces) => move(faces, "out"));

const PILE_BUTTONS = {
  "select-all"({ faces }) {
    for (const face of faces) checkboxes[face].checked = true;
  },
  confirm({ pile, faces }) {
    // Ticking a face is the first step of correcting it, so it must not be confirmed along with the rest.
    if (faces.some((face) => checkboxes[face].checked)) {
      say("Nothing was confirmed. First move the ticked faces, or cancel the selection.");
      return;
    }
    act(() => move(faces, `name:${guessOf(pile)}`));
  },
  split(section) {
    showParts(section, (faces, origin) => {
      byId("splitter").close();
      act(() => splitOff(faces, origin));
    });
  },
  unfold(section) {
    section.classList.add("unfolded");
  },
};

byId("piles").addEventListener("click", ({ target, detail: clicks }) => {
  // After the first click of a double-click, another pile's button may have moved under the mouse.
  if (target.matches("button") && clicks <= 1) PILE_BUTTONS[target.classList[0]](target.closest("section"));
  showSelection();
});
document.addEventListener("click", ({ target, detail: clicks }) => {
  if (target.matches("img") && "face" in target && clicks <= 1) showPhotograph(target.face);
});

byId("selection").onsubmit = () => finishSelection((faces) => moveToName(faces, byId("destination").value));
byId("not-them").onclick = () => finishSelection(takeNameAway);
byId("leave-out").onclick = leaveOutSelection;
byId("deselect").onclick = () => finishSelection(null);
byId("undo").onclick = () => act(undo);

// Saving and loading.

function save() {
  giveName(document.activeElement);
  // Without a name, no model could be trained from the file. A model that exists can use corrections alone.
  const mayHaveModel = data.hasModel || work.lastSave !== null;
  if (!everyFace.some((face) => (mayHaveModel ? needsRow(face) : nameOf(pileOf(face))))) {
    say("There is nothing to save yet. Name or confirm some faces first.");
    return;
  }
  byId("saved-as").value = ""; // That path was of the previous file.
  act(() => {
    const href = URL.createObjectURL(new Blob([namesFile()], { type: "text/csv" }));
    const download = noteSave();
    make("a", { href, download }).click();
    return `Saved ${download}. Now run the command at the bottom.`;
  });
  byId("command").focus({ preventScroll: true }); // The style sheet then brings it into sight.
}

async function load(file) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    say(`Nothing was loaded. ${file.name} cannot be read as a CSV file in UTF-8.`);
    return;
  }
  act(() => loadNames(file.name, text));
}

byId("save").onclick = ({ detail: clicks }) => clicks <= 1 && save();
byId("load").onclick = () => byId("names-file").click();
byId("names-file").onchange = async ({ target }) => {
  if (target.files.length > 0) await load(target.files[0]);
  target.value = ""; // Otherwise the same file could not be chosen again.
};
byId("saved-as").oninput = () => showProgress(currentPiles());
byId("command").onfocus = ({ target }) => getSelection().selectAllChildren(target); // ready to be copied
byId("forget").onclick = () => {
  if (!confirm("Forget the work that this browser keeps for this model? This cannot be undone.")) return;
  act(() => {
    takeOver({ ...emptyWork(), changedAt: work.changedAt });
    return "The browser has forgotten your work. Saved files and the model have not changed.";
  });
};

window.addEventListener("beforeunload", (event) => {
  if (storageProblem && unsavedFaces().length > 0) event.preventDefault(); // The browser then asks before it leaves.
});

// Starting the page.

function showStoredWork() {
  const draft = takeDraft();
  show();
  if (draft) restoreDraft(draft);
  const step = latestStep();
  say(step ? `Your work so far has been kept. The last step was this: ${step.said}` : "");
}

readStorage();
showStoredWork();
watchStorage(showStoredWork, () => (byId("shelf-full").hidden = false));
