// Faces as vectors: into face space and back.
const pixelCount = data.width * data.height;
const mean = new Float32Array(bytes(data.mean).buffer);
const basis = new Int16Array(bytes(data.basis).buffer);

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
  const centred = mean.map((level, i) => pixels[i] - level);
  return data.steps.map((step, index) => {
    const weights = eigenface(index);
    let sum = 0;
    for (let i = 0; i < pixelCount; i++) sum += weights[i] * centred[i];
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

function meanSquaredDifference(first, second) {
  let sum = 0;
  for (let i = 0; i < pixelCount; i++) sum += (first[i] - second[i]) ** 2;
  return sum / pixelCount;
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

// Weights of either sign, with zero as middle grey.
function paintSigned(canvas, weights) {
  const largest = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 1);
  return paint(canvas, Float32Array.from(weights, (weight) => 127.5 * (1 + weight / largest)));
}
