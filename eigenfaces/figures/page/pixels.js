// Arithmetic on faces as vectors of pixels: projecting, reconstructing and painting them.
const LUMA = [0.299, 0.587, 0.114]; // the weights of red, green and blue that Pillow uses to make a picture grey
const channels = data.channels; // 1 for grey; 3 for red, green and blue, which are stored together for each pixel
const pixelCount = data.width * data.height * channels;
const mean = new Float32Array(bytes(data.mean).buffer);
const basis = new Int16Array(bytes(data.basis).buffer);
const shapes = data.shapes.map((flow) => new Float32Array(bytes(flow).buffer));

function bytes(base64) {
  const text = atob(base64);
  const result = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) result[i] = text.charCodeAt(i);
  return result;
}

function eigenface(index) {
  return basis.subarray(index * pixelCount, (index + 1) * pixelCount);
}

// The weight of each eigenface in a picture: the dot product of the eigenface with the picture minus the mean face.
function project(pixels) {
  const centred = mean.map((level, i) => pixels[i] - level);
  return data.steps.map((step, index) => {
    const weights = eigenface(index);
    let sum = 0;
    for (let i = 0; i < pixelCount; i++) sum += weights[i] * centred[i];
    return sum * step;
  });
}

// Add the given amount of each eigenface to the picture `start`.
function combine(start, amounts) {
  const pixels = Float64Array.from(start);
  amounts.forEach((amount, index) => {
    const weights = eigenface(index);
    const factor = amount * data.steps[index];
    for (let i = 0; i < pixelCount; i++) pixels[i] += factor * weights[i];
  });
  return pixels;
}

// Warp a face by the given amount of each shape component. A component holds a vertical and a horizontal shift for each pixel.
function bend(pixels, amounts) {
  const within = (place, length) => Math.min(Math.max(place, 0), length - 1.001);
  const between = (first, second, share) => first + share * (second - first);
  return pixels.map((_, i) => {
    const p = Math.floor(i / channels), step = (axis) => amounts.reduce((sum, amount, s) => sum + amount * shapes[s][2 * p + axis], 0);
    const y = within(Math.floor(p / data.width) - step(0), data.height), x = within((p % data.width) - step(1), data.width);
    const above = (Math.floor(y) * data.width + Math.floor(x)) * channels + (i % channels);
    const along = (at) => between(pixels[at], pixels[at + channels], x % 1);
    return between(along(above), along(above + data.width * channels), y % 1);
  });
}

const brightness = (colours, at) => LUMA.reduce((sum, weight, c) => sum + weight * colours[at + c], 0);

// Colour eigenfaces reconstruct a grey face with slight tints. If the original is grey, make the result grey too.
function greyIf(original, pixels) {
  const isGrey = channels === 3 && original.every((level, i) => Math.abs(level - original[i - (i % 3)]) <= 2);
  return isGrey ? pixels.map((_, i) => brightness(pixels, i - (i % 3))) : pixels;
}

// A blank picture, filled with the average grey level or colour of these pixels.
function blank(pixels) {
  const sums = new Float64Array(channels);
  pixels.forEach((level, i) => (sums[i % channels] += level));
  return mean.map((_, i) => (sums[i % channels] * channels) / pixelCount);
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
  for (let p = 0; p < data.width * data.height; p++) {
    for (let c = 0; c < 3; c++) image.data[4 * p + c] = pixels[channels * p + (c % channels)];
    image.data[4 * p + 3] = 255;
  }
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas;
}

// Paint positive and negative weights, with zero as middle grey.
function paintSigned(canvas, weights) {
  const largest = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 1);
  return paint(canvas, Float32Array.from(weights, (weight) => 127.5 * (1 + weight / largest)));
}
