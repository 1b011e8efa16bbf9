// Arithmetic on faces as vectors of pixels: projecting, reconstructing and painting them.
const LUMA = [0.299, 0.587, 0.114]; // the weights of red, green and blue that Pillow uses to make a picture grey
const FAINTEST_COLOUR = 1; // in grey levels, as in reconstruction/drawing.py
const channels = data.channels; // 1 for grey; 3 for red, green and blue, which are stored together for each pixel
const pixelCount = data.width * data.height * channels;
let plain, textures, shapes; // the spaces of the classic eigenfaces, and of texture and shape if the model has them

// A mean and its principal components. Each component is stored as whole multiples of its own step.
class Space {
  static async unpack({ values, depth, steps: [meanStep, ...steps], ...rest }) {
    const stream = new Blob([bytes(values)]).stream().pipeThrough(new DecompressionStream("deflate"));
    const all = new Uint8Array(await new Response(stream).arrayBuffer()), size = 2 * data.width * data.height * depth;
    const [mean, ...components] = [meanStep, ...steps].map((_, index) => undoDifferences(all.subarray(index * size, (index + 1) * size), depth));
    return Object.assign(new Space(), rest, { steps, components, mean: Float64Array.from(mean, (level) => level * meanStep) });
  }

  // The weight of each component in a picture: the dot product of the component with the picture minus the mean.
  project(pixels, count = this.components.length) {
    const centred = this.mean.map((level, i) => pixels[i] - level);
    return this.components.slice(0, count).map((component, index) => dot(component, centred) * this.steps[index]);
  }

  // Add the given amount of each component to the picture `start`.
  combine(amounts, start = this.mean) {
    const pixels = Float64Array.from(start);
    amounts.forEach((amount, index) => addTo(pixels, amount * this.steps[index], this.components[index]));
    return pixels;
  }
}

async function unpackSpaces() {
  [plain, textures, shapes] = await Promise.all([data.plain, data.textures, data.shapes].map((each) => each && Space.unpack(each)));
}

// The reverse of `_differences` in figures/packing.py.
function undoDifferences(packed, depth) {
  const values = new Int16Array(packed.length / 2);
  for (let i = 0; i < values.length; i++) {
    const folded = packed[i] | (packed[values.length + i] << 8);
    values[i] = (folded >> 1) ^ -(folded & 1);
  }
  // Add up the differences along each axis in turn: the channels of a pixel, the pixels of a row, and the rows.
  for (const [stride, span] of [[1, depth], [depth, depth * data.width], [depth * data.width, values.length]]) {
    for (let start = 0; start < values.length; start += span) {
      for (let i = start + stride; i < start + span; i++) values[i] += values[i - stride];
    }
  }
  return values;
}

function bytes(base64) {
  const text = atob(base64);
  const result = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) result[i] = text.charCodeAt(i);
  return result;
}

function dot(first, second) {
  let sum = 0;
  for (let i = 0; i < first.length; i++) sum += first[i] * second[i];
  return sum;
}

function addTo(values, factor, others) {
  for (let i = 0; i < values.length; i++) values[i] += factor * others[i];
}

// The values that lie this share of the way from the first ones to the second.
function between(first, second, share) {
  const result = new Float64Array(first.length);
  for (let i = 0; i < result.length; i++) result[i] = first[i] + share * (second[i] - first[i]);
  return result;
}

const brightness = (colours, at) => LUMA[0] * colours[at] + LUMA[1] * colours[at + 1] + LUMA[2] * colours[at + 2];
const inGrey = (pixels) => Float64Array.from(pixels).map((_, i) => brightness(pixels, i - (i % 3)));

function isGreyInColourModel(pixels) {
  return channels === 3 && inGrey(pixels).reduce((sum, level, i) => sum + Math.abs(level - pixels[i]), 0) < FAINTEST_COLOUR * pixelCount;
}

// A colour model reconstructs a grey face after tinting it like the mean face. `faded` takes the tint out again.
function tinted(face) {
  if (!face.isGrey) return face.pixels;
  return inGrey(plain.mean).map((level, i) => {
    const tint = clamp((plain.mean[i] - level) / (level + 1), -1, 1);
    return face.pixels[i] + tint * Math.min(face.pixels[i], 255 - face.pixels[i]);
  });
}

const faded = (pixels, share) => (share ? between(pixels, inGrey(pixels), share) : pixels);

// A blank picture, filled with the average grey level or colour of these pixels.
function blank(pixels) {
  const sums = new Float64Array(channels);
  pixels.forEach((level, i) => (sums[i % channels] += level));
  return plain.mean.map((_, i) => (sums[i % channels] * channels) / pixelCount);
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
