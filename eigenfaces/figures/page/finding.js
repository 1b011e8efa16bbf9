// Finds the largest face in the reader's picture, with the cascade and the voting of detection/cascade.py.
// A pose is a square from the brow to below the mouth: its centre (x, y), its side, and its tilt in degrees.
const WINDOW = 24; // The cascade says yes or no to a square of this many pixels.
const SEARCHED_SIDE = 640; // A picture is shrunk to this long side first.
const SMALLEST_FACE = 1 / 12; // of the short side. A smaller face has too little detail to be worth the wait.
const SEARCHED_TILTS = [0, -22, 22];
const VIEW = 33; // the side of a close-up, in pixels
const ENOUGH_VOTES = 24; // as for an upright face in detection/cascade.py. With half as many, one object in six is a face.
const NEIGHBOURS = [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [1, 2], [0, 2], [0, 1]]; // clockwise round the middle of 3×3 blocks

const viewContext = make("canvas").getContext("2d", { willReadFrequently: true });
const toPicture = (pose) => new DOMMatrix().translate(pose.x, pose.y).rotate(pose.tilt).scale(pose.side);

// Whether the window whose top left is at the index `corner` passes every stage of the cascade. A stage adds up the votes
// of some local binary patterns: 8-bit codes that say which of eight blocks are at least as bright as the one between
// them. `sums` is the integral image, with rows of length `row`, which gives a block's sum from its four corners.
function isFace(sums, row, corner) {
  const block = (at, width, height) => sums[at] - sums[at + width] - sums[at + height * row] + sums[at + height * row + width];
  for (const { least, patterns } of data.cascade) {
    let total = 0;
    for (const { box: [x, y, width, height], table, votes } of patterns) {
      const first = corner + y * row + x, middle = block(first + height * row + width, width, height);
      let code = 0;
      for (const each of NEIGHBOURS) code = 2 * code + (block(first + each[1] * height * row + each[0] * width, width, height) >= middle);
      // The table has one bit for each of the 256 codes, in eight 32-bit numbers.
      total += table[code >> 5] & (1 << (code & 31)) ? votes[0] : votes[1];
    }
    if (total < least) return false;
  }
  return true;
}

// The poses that the cascade accepts, among those of this pose's size and tilt. The picture is scaled and turned so that
// such a face fills a window, and a view of `width` × `height` pixels round the pose's centre is searched.
function accepted(image, pose, width, height) {
  const fromView = toPicture(pose).scale(1 / WINDOW).translate(-width / 2, -height / 2);
  Object.assign(viewContext.canvas, { width, height });
  viewContext.imageSmoothingQuality = "high";
  viewContext.setTransform(fromView.inverse());
  viewContext.drawImage(image, 0, 0);
  const colours = viewContext.getImageData(0, 0, width, height).data, row = width + 1, sums = new Int32Array(row * (height + 1));
  for (let y = 0; y < height; y++) {
    for (let x = 0, along = 0; x < width; x++) {
      along += Math.round(Math.sqrt(255 * brightness(colours, 4 * (y * width + x)))); // The root brightens the shadows.
      sums[(y + 1) * row + x + 1] = sums[y * row + x + 1] + along;
    }
  }
  const hits = [];
  for (let top = 0; top + WINDOW <= height; top++) {
    for (let left = 0; left + WINDOW <= width; left++) {
      if (!isFace(sums, row, top * row + left)) continue;
      const { x, y } = fromView.transformPoint({ x: left + WINDOW / 2, y: top + WINDOW / 2 });
      hits.push({ ...pose, x, y });
    }
  }
  return hits;
}

// Search close-ups of several sizes and tilts round the pose, and move it to the mean of the accepted windows, which
// count as votes. This is done twice, and more strictly the second time. Returns null if there are too few votes.
function refined(image, pose) {
  for (const needed of [ENOUGH_VOTES / 8, ENOUGH_VOTES]) {
    const hits = [];
    for (let size = -3; size <= 3; size++) {
      for (let tilt = -20; tilt <= 20; tilt += 10) {
        hits.push(...accepted(image, { ...pose, side: pose.side * 1.13 ** size, tilt: pose.tilt + tilt }, VIEW, VIEW));
      }
    }
    if (hits.length < needed) return null;
    const mean = (value) => hits.reduce((sum, hit) => sum + value(hit), 0) / hits.length;
    pose = { x: mean((hit) => hit.x), y: mean((hit) => hit.y), side: Math.exp(mean((hit) => Math.log(hit.side))), tilt: mean((hit) => hit.tilt) };
  }
  return pose;
}

// The two eyes of the largest face, in the picture's pixels, or null if there is no face.
function findEyes(picture) {
  const zoom = Math.min(1, SEARCHED_SIDE / Math.max(picture.width, picture.height));
  const image = make("canvas", { width: Math.ceil(zoom * picture.width), height: Math.ceil(zoom * picture.height) });
  const context = Object.assign(image.getContext("2d", { willReadFrequently: true }), { imageSmoothingQuality: "high" });
  context.drawImage(picture, 0, 0, image.width, image.height);
  const short = Math.min(image.width, image.height);
  for (let side = short; side >= Math.max(WINDOW, SMALLEST_FACE * short); side /= 2 ** (1 / 3)) {
    const [width, height] = [image.width, image.height].map((length) => Math.ceil((length * WINDOW) / side) + 8);
    const tried = [];
    for (const hit of SEARCHED_TILTS.flatMap((tilt) => accepted(image, { x: image.width / 2, y: image.height / 2, side, tilt }, width, height))) {
      if (tried.some((other) => Math.hypot(other.x - hit.x, other.y - hit.y) < side / 4)) continue;
      tried.push(hit);
      const pose = refined(image, hit);
      if (pose) return data.eyesInPose.map(([x, y]) => new DOMMatrix().scale(1 / zoom).multiply(toPicture(pose)).transformPoint({ x, y }));
    }
  }
  return null;
}
