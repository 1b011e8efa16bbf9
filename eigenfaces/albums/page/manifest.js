// What the page hands back: names.csv, and the command that reads it.

// As `spreadsheet_safe` does, it puts an apostrophe before what a spreadsheet would run.
function cell(text) {
  const isFormula = /^[=+\-@]/.test(text) && !/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function manifest() {
  const rows = data.faces.map(({ path, box }, face) => [path, box?.join(" ") ?? "", nameOf(work.piles[face])]);
  const lines = rows.filter(([, , name]) => name).map((row) => `${row.map(cell).join(",")}\n`);
  return `path,box,label\n${lines.join("")}`;
}

// A path as one word for PowerShell or a POSIX shell, by the same rules as `quoted` in shell.py.
function quoted(path) {
  if (/^[\w./][\w./-]*$/.test(path)) return path;
  if (data.onWindows) return `"${path.replace(/[`$"“”„]/g, "`$&")}"`;
  // A leading ~/ stays outside the quotes, where it means the home folder.
  return path.startsWith("~/") ? `~/${quoted(path.slice(2))}` : `'${path.replaceAll("'", `'"'"'`)}'`;
}

function command(savedAs) {
  const typed = savedAs.trim().replace(/^(["'])(.*)\1$/, "$2"); // It may be pasted with quotes.
  const names = quoted(typed.replace(/^-/, "./-") || "names.csv"); // A leading - would start an option.
  const model = quoted(data.model);
  return data.enrols ? `eigenfaces enroll ${model} ${names}` : `eigenfaces train ${names} -o ${model}`;
}
