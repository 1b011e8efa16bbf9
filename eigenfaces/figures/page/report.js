"use strict";
// Names and paths only ever reach the page through textContent or an attribute, so they stay text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const pixelCount = data.width * data.height;
const mean = new Float32Array(bytes(data.mean).buffer);
const basis = new Int16Array(bytes(data.basis).buffer);
const faces = data.faces.map((face) => ({ name: face.name, pixels: bytes(face.pixels) }));
const sliders = [];
let face, coordinates;

function bytes(base64) {
  const text = atob(base64);
  const result = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) result[i] = text.charCodeAt(i);
  return result;
}

function eigenface(index) {
  return basis.subarray(index * pixelCount, (index + 1) * pixelCount);
}

// How much of each eigenface a picture has: its dot product with the picture minus the mean.
function project(pixels) {
  return data.steps.map((step, index) => {
    const weights = eigenface(index);
    let sum = 0;
    for (let i = 0; i < pixelCount; i++) sum += weights[i] * (pixels[i] - mean[i]);
    return sum * step;
  });
}

function combine(start, amounts) {
  const pixels = Float64Array.from(start);
  amounts.forEach((amount, index) => {
    const weights = eigenface(index);
    const factor = amount * data.steps[index];
    for (let i = 0; i < pixelCount; i++) pixels[i] += factor * weights[i];
  });
  return pixels;
}

function paint(canvas, pixels) {
  canvas.width = data.width;
  canvas.height = data.height;
  const image = new ImageData(data.width, data.height);
  for (let i = 0; i < pixelCount; i++) {
    image.data[4 * i] = image.data[4 * i + 1] = image.data[4 * i + 2] = pixels[i];
    image.data[4 * i + 3] = 255;
  }
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas;
}

function paintEigenface(canvas, index) {
  return paint(canvas, Float32Array.from(eigenface(index), (weight) => 127.5 + weight / 257));
}

function rebuild() {
  const count = byId("components").valueAsNumber;
  const pixels = combine(mean, coordinates.slice(0, count));
  paint(byId("rebuilt"), pixels);
  if (count) paintEigenface(byId("latest"), count - 1);
  else paint(byId("latest"), mean);
  const error = Math.sqrt(pixels.reduce((sum, value, i) => sum + (value - face.pixels[i]) ** 2, 0) / pixelCount);
  const share = data.shares.slice(0, count).reduce((sum, value) => sum + value, 0);
  byId("summary").textContent =
    `${count} of ${data.steps.length}: ${(100 * share).toFixed(1)}% of the variance, ` +
    `and an error of ${error.toFixed(1)} grey levels.`;
}

function change() {
  const amounts = sliders.map((slider, index) => slider.valueAsNumber * data.spreads[index]);
  paint(byId("changed"), combine(byId("from-mean").checked ? mean : face.pixels, amounts));
}

function choose(index) {
  face = faces[index];
  coordinates = project(face.pixels);
  [...byId("choices").children].forEach((button, i) => button.setAttribute("aria-pressed", i === index));
  paint(byId("original"), face.pixels);
  rebuild();
  change();
}

function setUpFaces() {
  faces.forEach((each, index) => {
    const button = Object.assign(document.createElement("button"), { type: "button", title: each.name });
    button.setAttribute("aria-label", each.name);
    button.append(paint(document.createElement("canvas"), each.pixels));
    button.addEventListener("click", () => choose(index));
    byId("choices").append(button);
  });
  data.shares.slice(0, 8).forEach((share, index) => {
    const slider = Object.assign(document.createElement("input"), { type: "range", min: -3, max: 3, step: 0.1 });
    const label = document.createElement("label");
    slider.value = 0;
    slider.addEventListener("input", change);
    label.append(paintEigenface(document.createElement("canvas"), index), `${index + 1}: ${(100 * share).toFixed(1)}%`, slider);
    byId("sliders").append(label);
    sliders.push(slider);
  });
  byId("components").addEventListener("input", rebuild);
  byId("from-mean").addEventListener("change", change);
  byId("reset").addEventListener("click", () => {
    for (const slider of sliders) slider.value = 0;
    change();
  });
  choose(0);
}

function setUpScatter() {
  const chart = byId("scatter");
  const points = [...data.points].sort((a, b) => a.x - b.x);
  const names = [...new Set(data.points.map((point) => point.name))];
  const place = (key, from, to) => {
    const values = points.map((point) => point[key]);
    const low = Math.min(...values), range = Math.max(...values) - low;
    return values.map((value) => from + (to - from) * (range ? (value - low) / range : 0.5));
  };
  const xs = place("x", 15, 585), ys = place("y", 405, 15);
  const dots = points.map((point, index) => {
    const dot = document.createElementNS(chart.namespaceURI, "circle");
    const fill = data.colours[names.indexOf(point.name) % data.colours.length];
    const look = { cx: xs[index], cy: ys[index], r: points.length > 500 ? 3.5 : 5, fill };
    for (const [name, value] of Object.entries(look)) dot.setAttribute(name, value);
    return chart.appendChild(dot);
  });
  let current = 0;
  const show = (index) => {
    current = (index + points.length) % points.length;
    const point = points[current];
    dots.forEach((dot, i) => {
      dot.classList.toggle("same", i === current || (point.name !== null && points[i].name === point.name));
      dot.classList.toggle("chosen", i === current);
    });
    byId("pointed").querySelector("img").src = data.thumbnails[point.thumbnail];
    byId("pointed").querySelector("b").textContent = point.name ?? "no name";
    byId("pointed").querySelector("small").textContent = point.path;
  };
  const showNearest = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const distances = xs.map((x, i) => Math.hypot(x - at.x, ys[i] - at.y));
    show(distances.indexOf(Math.min(...distances)));
  };
  chart.addEventListener("pointermove", showNearest);
  chart.addEventListener("pointerdown", showNearest);
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowUp: 10, ArrowLeft: -1, ArrowDown: -10 }[event.key];
    if (!step) return;
    event.preventDefault();
    show(current + (step % points.length));
  });
  show(points.length >> 1);
}

setUpFaces();
setUpScatter();
for (const image of document.querySelectorAll("img[data-thumbnail]")) image.src = data.thumbnails[image.dataset.thumbnail];
