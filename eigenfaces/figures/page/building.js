// The sections "Build a face from eigenfaces" and "Change a face".
const FIRST_COUNT = 20;
const SLIDERS = 8, SHAPE_SLIDERS = 4;
const CAPTIONS = { training: "training", unseen: "new picture", stranger: "new person", yours: "yours" };
const VERDICTS = {
  training: "This is a training picture: one of those that the eigenfaces were learnt from. With all the eigenfaces, it is reconstructed exactly.",
  partly: "This is a training picture. The model or this page does not keep every eigenface, so the reconstruction is never quite exact.",
  unseen: "This picture was not used to learn the eigenfaces, so even with all of them the reconstruction is only approximate.",
  stranger: "This person is not in the model. Eigenfaces can only mix the faces that they were learnt from, so the reconstruction is a resemblance at best.",
  yours: "Your picture was not used to learn the eigenfaces. Whatever it shows, the reconstruction is the closest mix of the training faces.",
};

const faces = data.faces.map((each) => withPixels(each, bytes(each.pixels)));
const sliders = [];
let face;

function withPixels(each, pixels) {
  return Object.assign(each, { pixels, isGrey: Number(isGreyInColourModel(pixels)) });
}

const reconstruct = (count) => faded(plain.combine(weightsOf(face).slice(0, count)), face.isGrey);

function rebuild() {
  const count = byId("components").valueAsNumber, pixels = reconstruct(count);
  paint(byId("rebuilt"), pixels);
  if (face.kind === "yours") paint(byId("own-rebuilt"), pixels);
  if (count) paintSigned(byId("latest"), plain.components[count - 1]);
  else paint(byId("latest"), plain.mean);
  byId("latest-caption").textContent = count ? `Last added: eigenface ${count}` : "The mean face";
  byId("components").ariaValueText = byId("used").textContent = `${count} of ${plain.components.length}`;
  describe(count, pixels);
}

const describeError = (pixels) => `RMS error: ${Math.sqrt(meanSquaredDifference(pixels, face.pixels)).toFixed(1)} grey levels of 255.`;

function describe(count, pixels) {
  const left = meanSquaredDifference(pixels, face.pixels), whole = meanSquaredDifference(plain.mean, face.pixels);
  const captured = whole ? Math.max(0, 1 - left / whole) : 1, ratio = pixelCount / count;
  const stored = count
    ? `${grouped(count)} ${count === 1 ? "weight is" : "weights are"} stored instead of ${grouped(pixelCount)} ${channels === 1 ? "pixels" : "colour values"}, ` +
      `a compression of ${ratio < 10 ? ratio.toFixed(1) : grouped(Math.round(ratio))} to 1.`
    : "No eigenface is used yet, so this is the mean face.";
  // A blank picture differs from the mean face mostly in brightness, so a percentage would flatter its reconstruction.
  const share = count && left > meanSquaredDifference(blank(face.pixels), face.pixels)
    ? "A blank picture would be closer to the original than this reconstruction is."
    : `The reconstruction captures ${(100 * captured).toFixed(1)}% of how this face differs from the mean face.`;
  byId("summary").textContent = `${stored} ${share} ${describeError(pixels)}`;
}

function change() {
  for (const { input, output } of sliders) {
    input.ariaValueText = output.textContent = `${input.value > 0 ? "+" : ""}${input.valueAsNumber.toFixed(1)} σ`.replace("-", "−");
  }
  const amounts = (kind) => sliders.filter((each) => each.kind === kind).map(({ input }) => input.valueAsNumber);
  const fromMean = byId("from-mean").checked;
  const changed = plain.combine(weightsFor(plain, amounts("Eigenface")), fromMean ? plain.mean : face.pixels);
  const pixels = faded(changed, fromMean ? 0 : face.isGrey);
  paint(byId("changed"), shapes ? bend(pixels, amounts("Shape")) : pixels);
}

const weightsFor = (space, deviations) => deviations.map((amount, index) => amount * space.spreads[index]);
const bend = (pixels, deviations) => warp(pixels, shapes.combine(weightsFor(shapes, deviations), shapes.mean.map(() => 0)), -1, LINEAR);

function choose(chosen) {
  face = chosen;
  for (const each of faces) each.button.ariaPressed = each === face;
  const fallsShort = face.kind === "training" && meanSquaredDifference(reconstruct(), face.pixels) > 1;
  byId("verdict").textContent = VERDICTS[fallsShort ? "partly" : face.kind];
  paint(byId("original"), face.pixels);
  paint(face.button.firstChild, face.pixels);
  rebuild();
  change();
}

function offer(each) {
  each.button = make("button", { type: "button", title: each.name, className: each.kind });
  each.button.ariaLabel = `${each.name}, ${CAPTIONS[each.kind]}`;
  each.button.append(paint(make("canvas"), each.pixels), CAPTIONS[each.kind]);
  each.button.addEventListener("click", () => choose(each));
  byId("choices").append(each.button);
}

function centreSliders() {
  for (const { input } of sliders) input.value = 0;
}

function resetBuilding() {
  centreSliders();
  byId("from-mean").checked = false;
  byId("components").max = plain.components.length;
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
    addSlider("Eigenface", index, paintSigned(make("canvas"), plain.components[index]), `This eigenface accounts for ${(100 * share).toFixed(1)}% of the variance.`);
  });
  shapes?.spreads.slice(0, SHAPE_SLIDERS).forEach((_, index) => {
    const bent = bend(faces[0].pixels, [...Array(index).fill(0), 3]);
    addSlider("Shape", index, paint(make("canvas"), bent), "The small picture shows this slider at +3 σ.");
  });
  byId("components").addEventListener("input", rebuild);
  byId("from-mean").addEventListener("change", change);
  byId("centre").addEventListener("click", () => {
    centreSliders();
    change();
  });
}
