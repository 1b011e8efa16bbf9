// The two ways to draw a face: with classic eigenfaces, and with shape and texture as in reconstruction/shape.py.
// A flow holds a vertical and a horizontal shift for each pixel.
const INVERTING_STEPS = 8, DAMPING = 0.7; // `inverse` improves its guess this often, and makes this share of each correction.
const FITTING_STEPS = 3; // calls of `improveShape` when shape components are added. Each fit starts from the one before, so few are needed.

// The weight of a pixel at some distance, for two kinds of interpolation. The cubic kind, by Keys, keeps pictures sharp.
const LINEAR = { reach: 1, weight: (d) => 1 - d };
const CUBIC = { reach: 2, weight: (d) => (d < 1 ? (1.5 * d - 2.5) * d * d + 1 : ((2.5 - 0.5 * d) * d - 4) * d + 2) };

// Sample the picture at each pixel's position plus `factor` times the flow.
function warp(picture, flow, factor = 1, { reach, weight } = CUBIC) {
  const { width, height } = data, depth = picture.length / (width * height), result = new Float64Array(picture.length);
  for (let p = 0; p < width * height; p++) {
    const y = clamp(Math.floor(p / width) + factor * flow[2 * p], 0, height - 1), top = Math.floor(y);
    const x = clamp((p % width) + factor * flow[2 * p + 1], 0, width - 1), left = Math.floor(x);
    for (let row = top + 1 - reach; row <= top + reach; row++) {
      const start = clamp(row, 0, height - 1) * width, rowShare = weight(Math.abs(y - row));
      for (let column = left + 1 - reach; column <= left + reach; column++) {
        const at = (start + clamp(column, 0, width - 1)) * depth, share = rowShare * weight(Math.abs(x - column));
        for (let c = 0; c < depth; c++) result[p * depth + c] += share * picture[at + c];
      }
    }
  }
  return result;
}

// The flow that undoes this one.
function inverse(flow) {
  const negative = flow.map((shift) => -shift);
  let back = negative;
  for (let step = 0; step < INVERTING_STEPS; step++) back = between(back, warp(negative, back, 1, LINEAR), DAMPING);
  return back;
}

// The rate at which each pixel changes to the right, or downwards. It is zero at the border.
function slopes(pixels, isDown) {
  const stride = isDown ? data.width * channels : channels, span = isDown ? pixelCount : data.width * channels;
  return pixels.map((_, i) => (i % span < stride || i % span >= span - stride ? 0 : (pixels[i + stride] - pixels[i - stride]) / 2));
}

// Adjust each shape weight in turn, so that the warped picture comes closer to its reconstruction from `count` textures.
function improveShape(pixels, shape, count) {
  const warped = warp(pixels, shapes.combine(shape)), drawn = textures.combine(textures.project(warped, count));
  const error = drawn.map((level, i) => level - warped[i]), down = slopes(drawn, true), across = slopes(drawn, false);
  const noise = (dot(error, error) + 1) / data.independentPatches, effect = new Float64Array(pixelCount);
  shape.forEach((weight, index) => {
    const flow = shapes.components[index], step = shapes.steps[index], prior = noise / shapes.spreads[index] ** 2;
    for (let p = 0, i = 0; i < pixelCount; p += 2) {
      for (let c = 0; c < channels; c++, i++) effect[i] = step * (flow[p] * down[i] + flow[p + 1] * across[i]);
    }
    const change = (dot(effect, error) - prior * weight) / (dot(effect, effect) + prior);
    shape[index] += change;
    addTo(error, -change, effect);
  });
}

// A face's shape and texture weights at one step of the animation. The report's own faces come with theirs. For the
// reader's picture they are found when they are first needed, so that the animation can start at once.
function fitOf(face, step) {
  const fits = (face.fits ??= []), pixels = tinted(face);
  while (fits.length <= step) {
    const [shapeCount, textureCount] = data.shapeSteps[fits.length], before = fits.at(-1)?.shape ?? [];
    const shape = Array.from({ length: shapeCount }, (_, index) => before[index] ?? 0);
    for (let round = 0; shapeCount > before.length && round < FITTING_STEPS; round++) improveShape(pixels, shape, textureCount);
    fits.push({ shape });
  }
  fits[step].texture ??= textures.project(warp(pixels, shapes.combine(fits[step].shape)), data.shapeSteps[step][1]);
  return fits[step];
}

// Weights from a normal distribution with each component's own spread, by the Box–Muller method.
function randomWeights(space) {
  const normal = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
  return space.spreads.slice(0, space.sampled).map((spread) => spread * normal());
}

const scaled = (weights, factor) => weights.map((weight) => weight * factor);
const weightsOf = (face) => (face.weights ??= plain.project(tinted(face)));
const drawShaped = ({ shape, texture }) => warp(textures.combine(texture), inverse(shapes.combine(shape)));

// CLASSIC and SHAPED have the same members, so presenting.js can use either. `counts` holds the number of components at
// each step, and `build` draws a face at one step. `morph` and `random` return functions of the slider's position.
const CLASSIC = {
  unit: "eigenfaces",
  counts: data.plainSteps,
  build: (face, step) => plain.combine(weightsOf(face).slice(0, data.plainSteps[step])),
  morph(first, second) {
    const [start, end] = [first, second].map((face) => plain.combine(weightsOf(face)));
    return (share) => between(start, end, share);
  },
  random() {
    const weights = randomWeights(plain);
    return (factor) => plain.combine(scaled(weights, factor));
  },
};

const SHAPED = data.shapes && {
  unit: "components",
  counts: data.shapeSteps.map(([shapeCount, textureCount]) => shapeCount + textureCount),
  build: (face, step) => drawShaped(fitOf(face, step)),
  morph(first, second) {
    const [start, end] = [first, second].map((face) => shapes.combine(fitOf(face, data.shapeSteps.length - 1).shape));
    const [from, to] = [first, second].map(tinted), difference = end.map((shift, i) => shift - start[i]);
    return (share) => {
      const motion = warp(difference, inverse(between(start, end, share)), 1, LINEAR);
      return between(warp(from, motion, -share), warp(to, motion, 1 - share), share);
    };
  },
  random() {
    const shape = randomWeights(shapes), texture = randomWeights(textures);
    return (factor) => drawShaped({ shape: scaled(shape, factor), texture: scaled(texture, factor) });
  },
};
