// The names file, which the page saves and loads, and the command that gives it to a model.

const COLUMNS = ["path", "box", "label", "not", "left_out", "sha256", "pixels"];

/** Whether a spreadsheet would run this text as a formula. `spreadsheet_safe` in delimited.py has the same rule. */
function isFormula(text) {
  const isNumber = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return /^[=+\-@]/.test(text) && !isNumber;
}

function asCell(text) {
  return `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function fromCell(text) {
  return text.startsWith("'") && isFormula(text.slice(1)) ? text.slice(1) : text;
}

/** The text of the names file. The model's guesses are not in it, because the user has not confirmed them. */
function namesFile() {
  const lines = [COLUMNS.join(",")];
  for (const face of everyFace.filter(needsRow)) {
    const { path, digest, pixels } = pictureOf(face);
    const { pile, not, isUndone } = decisionOn(face);
    const leftOut = pile === "out" ? "yes" : isUndone ? "undone" : "";
    const cells = [path, boxText(face), nameOf(pile), not.join("\n"), leftOut, digest, pixels];
    lines.push(cells.map(asCell).join(","));
  }
  return `${lines.join("\n")}\n`;
}

/** Note a save in the work. Its file is named after the time, so that the browser never has to rename it. */
function noteSave() {
  const now = Date.now();
  const time = Math.max(now, (work.lastSave?.time ?? 0) + 1); // Some browsers round their clocks.
  const clock = new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString(); // in the user's time zone
  const [day, timeOfDay, milliseconds] = clock.split(/[T.Z]/);
  const file = `names-${day}-${timeOfDay.replaceAll(":", "")}-${milliseconds}.csv`;
  work.lastSave = { file, time, page: location.pathname };
  markSaved(now);
  return file;
}

/** The rows of a CSV text, as objects with the headings for keys. A spreadsheet may have changed the separator. */
function parseTable(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  // One cell, with quotes or without, and then whatever ends it.
  const cellPattern = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "g");
  const lines = [[]];
  for (const [, inQuotes, plain, ending] of text.matchAll(cellPattern)) {
    lines.at(-1).push(fromCell(inQuotes?.replaceAll('""', '"') ?? plain));
    if (ending !== separator) lines.push([]);
  }
  const [headings = [], ...rows] = lines.filter((cells) => cells.some(Boolean));
  return rows.map((cells) => Object.fromEntries(headings.map((heading, at) => [heading.trim(), cells[at] ?? ""])));
}

/** The face that a row is about. The path counts only without a hash, since the picture at a path can change. */
function faceOfRow({ path, box = "", sha256 = "", pixels = "" }) {
  if (!sha256) return findFace(path, box.trim());
  return findFace(sha256.slice(0, HASH_DIGITS), box.trim()) ?? findFace(pixels.slice(0, HASH_DIGITS), box.trim());
}

/** A decision after a row with this name has been applied to it, like `_after` in known.py. */
function withRow(decision, name, { not: refusedText = "", left_out: leftOutText = "" }) {
  const leftOut = tidied(leftOutText).toLowerCase();
  const isLeftOut = ["yes", "y", "true", "1", "x"].includes(leftOut); // the same words as in sources/remarks.py
  const refused = refusedText.split("\n").map(tidied).filter(Boolean);
  const isUndone = leftOut === "undone" || !(name || isLeftOut || refused.length > 0);
  const earlier = leftOut === "undone" ? [] : decision.not;
  const not = [...new Set([...earlier, ...refused])].filter((other) => !isSameName(other, name));

  let pile = decision.pile;
  if (isLeftOut) pile = "out";
  else if (name) pile = `name:${name}`;
  else if (isUndone || not.some((other) => isSameName(other, nameOf(pile)))) pile = null;
  return { pile, not, was: pile === decision.pile ? decision.was : null, isUndone: isUndone || decision.isUndone };
}

/** Apply the rows of a names file, as one step. Faces that have no row stay as they are. */
function loadNames(fileName, text) {
  const rows = parseTable(text).filter((row) => "path" in row && "label" in row);
  if (rows.length === 0) return `Nothing was loaded. ${fileName} is not a names file, or it has no rows.`;

  const names = knownNames();
  const changes = [];
  for (const row of rows) {
    const face = faceOfRow(row);
    if (face === undefined) continue;
    const name = spelt(row.label, names);
    if (name && !names.includes(name)) names.push(name);
    changes.push([face, withRow(decisionOn(face), name, row)]);
  }
  if (changes.length === 0) return `Nothing was loaded, because no face in ${fileName} is on this page.`;

  const missing = rows.length - changes.length;
  const rest = missing ? ` Keep that file, because this page lacks the faces of ${counted(missing, "row")}.` : "";
  return takeStep(`Loaded ${counted(changes.length)} from ${fileName}.${rest}`, changes);
}

/** A path as one word for PowerShell or a POSIX shell, by the same rules as `quoted` in shell.py. */
function quoted(path) {
  if (/^[\w./][\w./-]*$/.test(path)) return path;
  if (data.onWindows) return `"${path.replace(/[`$"“”„]/g, "`$&")}"`;
  if (path.startsWith("~/")) return `~/${quoted(path.slice(2))}`; // Outside the quotes, ~ means the home folder.
  return `'${path.replaceAll("'", `'"'"'`)}'`;
}

/** The command for the latest save. `typedPath` is where the user says that the file is, and may be empty. */
function command(typedPath) {
  const path = typedPath.trim().replace(/^(["'])(.*)\1$/, "$2"); // It may be pasted with quotes.
  const names = quoted(path.replace(/^-/, "./-") || work.lastSave.file); // A leading - would start an option.
  // A page cannot see whether the model exists by now. This command is safe either way, and `train` is not.
  return `eigenfaces enroll ${quoted(data.model)} ${names} --create`;
}
