// Lets the reader open their own picture. It is moved until the eyes are in the rings, automatically or by the reader.
const PREVIEW = 4; // The preview is this many times as wide and as high as the model's faces.
const LONGEST_CLICK = 5; // A pointer that moves further than this many screen pixels is dragging.

const own = { name: "your picture", kind: "yours" };
let picture;
let shift = new DOMPoint(); // from the centre of the frame to the centre of the picture, in the picture's pixels
let firstEye; // the point of the picture that the reader has clicked, until they click the other eye

async function openPicture(file) {
  if (!file) return;
  const opened = await createImageBitmap(file).catch(() => null); // The browser applies the picture's EXIF orientation.
  byId("file-error").hidden = Boolean(opened);
  if (opened) usePicture(opened);
  else if (view.open) byId("stage-note").textContent = byId("file-error").textContent;
}

function usePicture(opened) {
  picture = opened;
  shift = new DOMPoint();
  byId("zoom").value = byId("tilt").value = 0;
  byId("placing").hidden = false;
  const isCropped = picture.width === data.width && picture.height === data.height, eyes = !isCropped && findEyes(picture);
  if (eyes) placeEyes(...eyes);
  else placePicture();
  if (view.open) showOwnPicture(isCropped || eyes);
}

// Zoom, turn and move the picture so that these two of its points come to lie in the rings.
function placeEyes(...eyes) {
  const rings = data.eyes.map(([x, y]) => ({ x: (x - data.width / 2) / data.stretch[0], y: (y - data.height / 2) / data.stretch[1] }));
  eyes.sort((a, b) => a.x - b.x);
  const length = ([a, b]) => Math.hypot(b.x - a.x, b.y - a.y), angle = ([a, b]) => (Math.atan2(b.y - a.y, b.x - a.x) * 180) / Math.PI;
  const middle = ([a, b]) => new DOMPoint((a.x + b.x) / 2, (a.y + b.y) / 2);
  byId("zoom").value = Math.log2(length(rings) / Math.max(length(eyes), 1) / coveringZoom());
  byId("tilt").value = angle(rings) - angle(eyes);
  const target = turnAndZoom().inverse().scale(...data.stretch).transformPoint(middle(rings));
  shift = new DOMPoint(target.x - middle(eyes).x + picture.width / 2, target.y - middle(eyes).y + picture.height / 2);
  placePicture();
}

// The scale at which the picture just covers the frame. The option --size may have stretched the model's faces.
const coveringZoom = () => Math.max(data.width / data.stretch[0] / picture.width, data.height / data.stretch[1] / picture.height);

function turnAndZoom() {
  return new DOMMatrix().scale(...data.stretch).rotate(byId("tilt").valueAsNumber).scale(coveringZoom() * 2 ** byId("zoom").valueAsNumber);
}

// The transformation from the picture's pixels to the model's.
function toFrame() {
  return new DOMMatrix().translate(data.width / 2, data.height / 2).multiply(turnAndZoom()).translate(shift.x - picture.width / 2, shift.y - picture.height / 2);
}

function drawPicture(canvas, detail) {
  canvas.width = detail * data.width;
  canvas.height = detail * data.height;
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillStyle = "grey";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.setTransform(new DOMMatrix().scale(detail).multiply(toFrame()));
  context.drawImage(picture, 0, 0);
  return context;
}

function placePicture() {
  firstEye = undefined;
  byId("zoom").ariaValueText = byId("zoom-value").textContent = `${(2 ** byId("zoom").valueAsNumber).toFixed(2)}×`;
  byId("tilt").ariaValueText = byId("tilt-value").textContent = `${byId("tilt").value}°`;
  drawPicture(byId("own"), PREVIEW);
  const colours = drawPicture(make("canvas"), 1).getImageData(0, 0, data.width, data.height).data;
  const level = (_, i) => (channels === 1 ? brightness(colours, 4 * i) : colours[4 * Math.floor(i / 3) + (i % 3)]);
  Object.assign(withPixels(own, Uint8ClampedArray.from(plain.mean, level)), { weights: undefined, fits: undefined });
  if (!own.button) {
    faces.push(own);
    offer(own);
  }
  choose(own);
  if (view.open && scene.name === "align") scene.show();
}

// Move the picture by (x, y) in the model's pixels, whatever its zoom and tilt.
function movePicture(x, y) {
  const step = turnAndZoom().inverse().transformPoint({ x, y });
  shift = new DOMPoint(shift.x + step.x, shift.y + step.y);
  placePicture();
}

function clickEye(canvas, event) {
  const scale = data.width / canvas.clientWidth;
  const eye = toFrame().inverse().transformPoint({ x: scale * event.offsetX, y: scale * event.offsetY });
  if (firstEye) return placeEyes(firstEye, eye);
  firstEye = eye;
  // The canvas still has the picture's transformation, so the mark is drawn in the picture's pixels.
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#ffd400" });
  context.arc(eye.x, eye.y, data.width / 70 / Math.hypot(toFrame().a, toFrame().b), 0, 2 * Math.PI);
  context.fill();
}

// Let the reader drag the picture on this canvas, zoom it with the wheel, and click its eyes.
function letReaderMove(canvas) {
  let held, isDragging;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    held = event;
    isDragging = false;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId) || event.pointerId !== held.pointerId) return;
    const across = event.clientX - held.clientX, down = event.clientY - held.clientY;
    isDragging ||= Math.hypot(across, down) > LONGEST_CLICK;
    if (!isDragging) return;
    movePicture(...scaled([across, down], data.width / canvas.clientWidth));
    held = event;
  });
  canvas.addEventListener("click", (event) => isDragging || event.detail > 1 || clickEye(canvas, event));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    adjust("zoom", -Math.sign(event.deltaY) * 0.06);
  }, { passive: false });
}

function adjust(id, change) {
  byId(id).valueAsNumber += change;
  placePicture();
}

function resetPlacing() {
  if (own.button) {
    faces.pop().button.remove();
    own.button = own.pixels = own.weights = own.fits = picture = undefined;
    for (const id of ["own", "own-rebuilt", "stage-own"]) byId(id).width = data.width; // This erases a canvas.
    viewContext.reset();
  }
  byId("file").value = "";
  byId("placing").hidden = byId("file-error").hidden = true;
}

function setUpPlacing() {
  byId("file").addEventListener("change", (event) => openPicture(event.target.files[0]));
  // Accept a drop anywhere on the page. Otherwise, the browser would leave the page and open the picture.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    openPicture(event.dataTransfer.files[0]).then(() => byId("drop").scrollIntoView({ block: "nearest" }));
  });
  for (const id of ["zoom", "tilt"]) byId(id).addEventListener("input", placePicture);
  letReaderMove(byId("own"));
  byId("own").addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    movePicture(...ARROWS[event.key]);
  });
}
