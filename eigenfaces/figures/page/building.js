// The sections "Build a face from eigenfaces" and "Change a face".
const FIRST_COUNT = 20;
const SLIDERS = 8;
const VERDICTS = {
  training: "This is a training picture: one of those that the eigenfaces were learnt from. With all the eigenfaces, it is reconstructed exactly.",
  partly: "This is a training picture. The model does not keep every eigenface, so the reconstruction is never quite exact.",
  unseen: "This picture was not used to learn the eigenfaces, so even with all of them the reconstruction is only approximate.",
  stranger: "This person is not in the model. Eigenfaces can only mix the faces that they were learnt from, so the reconstruction is a resemblance at best.",
  yours: "Your picture was not used to learn the eigenfaces. Whatever it shows, the reconstruction is the closest mix of the training faces.",
};

const faces = data.faces.map((each) => ({ ...each, pixels: bytes(each.pixels), leaps: each.leaps.map(bytes) }));
const sliders = [];
let face, coordinates;

// The page holds only the first eigenfaces. Beyond those, the slider shows "leaps": reconstructions made in advance.
function rebuild() {
  const held = data.steps.length, position = byId("components").valueAsNumber, leap = position - held - 1;
  const drawnAt = (at) => (at > held ? face.leaps[at - held - 1] : combine(mean, coordinates.slice(0, at)));
  const count = leap < 0 ? position : data.leaps[leap], pixels = greyIf(face.pixels, drawnAt(position));
  paint(byId("rebuilt"), pixels);
  if (face.kind === "yours") paint(byId("own-rebuilt"), pixels);
  if (leap >= 0) {
    const before = drawnAt(position - 1);
    paintSigned(byId("latest"), Float32Array.from(pixels, (level, i) => level - before[i]));
    byId("latest-caption").textContent = `Last added: eigenfaces ${(data.leaps[leap - 1] ?? held) + 1} to ${count}`;
  } else {
    if (count) paintSigned(byId("latest"), eigenface(count - 1));
    else paint(byId("latest"), mean);
    byId("latest-caption").textContent = count ? `Last added: eigenface ${count}` : "The mean face";
  }
  const total = face.leaps.length ? data.leaps.at(-1) : held;
  byId("components").ariaValueText = byId("used").textContent = `${count} of ${total}`;
  describe(count, pixels);
}

function describe(count, pixels) {
  const left = meanSquaredDifference(pixels, face.pixels), whole = meanSquaredDifference(mean, face.pixels);
  const captured = whole ? Math.max(0, 1 - left / whole) : 1, ratio = pixelCount / count;
  const stored = count
    ? `${grouped(count)} ${count === 1 ? "weight is" : "weights are"} stored instead of ${grouped(pixelCount)} ${channels === 1 ? "pixels" : "colour values"}, ` +
      `a compression of ${ratio < 10 ? ratio.toFixed(1) : grouped(Math.round(ratio))} to 1.`
    : "No eigenface is used yet, so this is the mean face.";
  // A blank picture differs from the mean face mostly in brightness, so a percentage would flatter its reconstruction.
  const share = count && left > meanSquaredDifference(blank(face.pixels), face.pixels)
    ? "A blank picture would be closer to the original than this reconstruction is."
    : `The reconstruction captures ${(100 * captured).toFixed(1)}% of how this face differs from the mean face.`;
  byId("summary").textContent = `${stored} ${share} A typical pixel is off by ${Math.sqrt(left).toFixed(1)}, on a scale from 0 to 255.`;
}

function change() {
  for (const { input, output } of sliders) {
    input.ariaValueText = output.textContent = `${input.value > 0 ? "+" : ""}${input.valueAsNumber.toFixed(1)} σ`.replace("-", "−");
  }
  const amounts = (kind) => sliders.filter((each) => each.kind === kind).map(({ input }) => input.valueAsNumber);
  const start = byId("from-mean").checked ? mean : face.pixels;
  const pixels = greyIf(start, combine(start, amounts("Eigenface").map((amount, index) => amount * data.spreads[index])));
  paint(byId("changed"), shapes.length ? bend(pixels, amounts("Shape")) : pixels);
}

function choose(chosen) {
  face = chosen;
  coordinates = project(face.pixels);
  for (const each of faces) each.button.ariaPressed = each === face;
  byId("components").max = data.steps.length + face.leaps.length;
  const best = face.leaps.at(-1) ?? combine(mean, coordinates);
  const fallsShort = face.kind === "training" && meanSquaredDifference(best, face.pixels) > 1;
  byId("verdict").textContent = VERDICTS[fallsShort ? "partly" : face.kind];
  paint(byId("original"), face.pixels);
  paint(face.button.firstChild, face.pixels);
  rebuild();
  change();
}

function offer(each) {
  each.button = make("button", { type: "button", title: each.name, className: each.kind });
  each.button.ariaLabel = `${each.name}, ${each.kind}`;
  each.button.append(paint(make("canvas"), each.pixels), each.kind);
  each.button.addEventListener("click", () => choose(each));
  byId("choices").append(each.button);
}

function centreSliders() {
  for (const { input } of sliders) input.value = 0;
}

function resetBuilding() {
  centreSliders();
  byId("from-mean").checked = false;
  byId("components").max = data.steps.length;
  byId("components").value = FIRST_COUNT;
  choose(faces[0]);
}

function addSlider(kind, index, picture, hint) {
  const input = make("input", { type: "range", min: -3, max: 3, step: 0.1, autocomplete: "off", id: `slider-${sliders.length}` });
  const label = make("label", { htmlFor: input.id }), title = make("span", { className: "slider", title: hint }), output = make("output");
  title.append(`${kind} ${index + 1}`, output);
  label.append(picture, title, input);
  input.addEventListener("input", change);
  byId("sliders").append(label);
  sliders.push({ kind, input, output });
}

function setUpBuilding() {
  faces.forEach(offer);
  data.shares.slice(0, SLIDERS).forEach((share, index) => {
    addSlider("Eigenface", index, paintSigned(make("canvas"), eigenface(index)), `This eigenface accounts for ${(100 * share).toFixed(1)}% of the variance.`);
  });
  shapes.forEach((_, index) => {
    const bent = bend(faces[0].pixels, shapes.map((_, other) => (other === index ? 3 : 0)));
    addSlider("Shape", index, paint(make("canvas"), bent), "The small picture shows this slider at +3 σ.");
  });
  byId("components").addEventListener("input", rebuild);
  byId("from-mean").addEventListener("change", change);
  byId("centre").addEventListener("click", () => {
    centreSliders();
    change();
  });
}
