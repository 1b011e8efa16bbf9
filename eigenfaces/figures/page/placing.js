// Lets the reader open their own picture, and move it until the eyes are in the rings.
const PREVIEW = 4; // The preview is this many times as wide and as high as the model's faces.

const own = { name: "your picture", kind: "yours", leaps: [] };
let picture;
let shift = new DOMPoint(); // from the centre of the frame to the centre of the picture, in the picture's pixels

async function openPicture(file) {
  if (!file) return;
  try {
    picture = await createImageBitmap(file); // The browser applies the picture's EXIF orientation.
  } catch {
    byId("file-error").hidden = false;
    return;
  }
  byId("file-error").hidden = true;
  byId("placing").hidden = false;
  centrePicture();
  placePicture();
}

function centrePicture() {
  shift = new DOMPoint();
  byId("zoom").value = byId("tilt").value = 0;
}

// The transformation from the picture's pixels to the model's. Without zoom, the picture just covers the frame.
function turnAndZoom() {
  const [across, down] = data.stretch; // The option --size may have stretched the model's faces.
  const cover = Math.max(data.width / across / picture.width, data.height / down / picture.height);
  return new DOMMatrix().scale(across, down).rotate(byId("tilt").valueAsNumber).scale(cover * 2 ** byId("zoom").valueAsNumber);
}

function drawPicture(canvas, detail) {
  canvas.width = detail * data.width;
  canvas.height = detail * data.height;
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillStyle = "grey";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.setTransform(new DOMMatrix().scale(detail).translate(data.width / 2, data.height / 2).multiply(turnAndZoom()));
  context.drawImage(picture, shift.x - picture.width / 2, shift.y - picture.height / 2);
  return context;
}

function placePicture() {
  byId("zoom").ariaValueText = byId("zoom-value").textContent = `${(2 ** byId("zoom").valueAsNumber).toFixed(2)}×`;
  byId("tilt").ariaValueText = byId("tilt-value").textContent = `${byId("tilt").value}°`;
  drawPicture(byId("own"), PREVIEW);
  const colours = drawPicture(make("canvas"), 1).getImageData(0, 0, data.width, data.height).data;
  own.pixels = Uint8ClampedArray.from(mean, (_, i) => (channels === 1 ? brightness(colours, 4 * i) : colours[4 * Math.floor(i / 3) + (i % 3)]));
  if (!own.button) {
    faces.push(own);
    offer(own);
  }
  choose(own);
}

// Move the picture by (x, y) in the model's pixels, whatever its zoom and tilt.
function movePicture(x, y) {
  const step = turnAndZoom().inverse().transformPoint({ x, y });
  shift = new DOMPoint(shift.x + step.x, shift.y + step.y);
  placePicture();
}

function resetPlacing() {
  if (own.button) {
    faces.pop().button.remove();
    own.button = picture = undefined;
  }
  byId("file").value = "";
  byId("placing").hidden = byId("file-error").hidden = true;
}

function setUpPlacing() {
  const canvas = byId("own");
  let held;
  byId("file").addEventListener("change", (event) => openPicture(event.target.files[0]));
  // Accept a drop anywhere on the page. Otherwise, the browser would leave the page and open the picture.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    openPicture(event.dataTransfer.files[0]).then(() => byId("drop").scrollIntoView({ block: "nearest" }));
  });
  for (const id of ["zoom", "tilt"]) byId(id).addEventListener("input", placePicture);
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    held = event;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId) || event.pointerId !== held.pointerId) return;
    const scale = data.width / canvas.clientWidth;
    movePicture(scale * (event.clientX - held.clientX), scale * (event.clientY - held.clientY));
    held = event;
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    byId("zoom").valueAsNumber -= Math.sign(event.deltaY) * 0.06;
    placePicture();
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    movePicture(...ARROWS[event.key]);
  });
}
