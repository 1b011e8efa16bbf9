// The presentation view, in which one face fills the window. It shows one scene at a time.
const BUILDING_SECONDS = 8, MORPHING_SECONDS = 3;
const MORPH_STEPS = 20;
const RANDOM_STEPS = 10; // from the mean face to the random face. The slider goes on to twice as far.
const SCREEN_HEIGHT = 1080; // Faces are enlarged to this on a canvas, which interpolates more smoothly than CSS does.
const KINDS = { training: "A training picture", unseen: "A new picture", stranger: "A new person", yours: "Your picture" };

const view = byId("presentation"), slider = byId("stage-slider");
let scene;
let way = SHAPED || CLASSIC; // how faces are drawn; see drawing.js
let partner; // the second face of a morph
let playing; // the request for the next animation frame, or undefined while the scene is paused

// A scene has a `name`, a `title`, and `show` to draw it. One with a slider also has `last`, `frame(step)` and `say(step)`.
// These give its last step, the pixels at a step, and the two captions for a step. `sides` are the small faces beside
// the large one. Playing takes `seconds`, and if the scene `bounces`, it then plays backwards and forwards without end.
function setScene(next, note = "") {
  pause();
  stopCamera();
  scene = { sides: [], frames: [], direction: 1, position: 0, show: showFrame, ...next };
  view.dataset.scene = scene.name;
  for (const each of view.querySelectorAll("[data-scenes]")) each.hidden = !each.dataset.scenes.split(" ").includes(scene.name);
  for (const each of view.querySelectorAll("[data-needs-own]")) each.hidden ||= !own.button;
  for (const each of view.querySelectorAll("[data-way]")) each.hidden ||= (each.dataset.way === "shaped") !== (way === SHAPED);
  byId("stage-title").textContent = scene.title;
  byId("stage-note").textContent = note;
  byId("stage-value").textContent = byId("stage-detail").textContent = "";
  byId("stage-sides").replaceChildren(...scene.sides.map(sideFigure));
  slider.max = scene.last ?? 0;
  scene.show();
  // The control that had the focus may be hidden now.
  if (!document.activeElement.offsetParent || !view.contains(document.activeElement)) byId("stage-face").focus();
}

function sideFigure(each) {
  const figure = make("figure", { title: each.name });
  figure.append(paint(make("canvas"), each.pixels), make("figcaption", { textContent: KINDS[each.kind] }));
  return figure;
}

// Show the scene at its position. Between two steps, their pictures are blended.
function showFrame() {
  const frame = (step) => (scene.frames[step] ??= scene.frame(step)), { position } = scene, step = Math.round(position);
  const small = paint(byId("stage-pixels"), between(frame(Math.floor(position)), frame(Math.ceil(position)), position % 1));
  const canvas = Object.assign(byId("stage"), { width: Math.round((SCREEN_HEIGHT * data.width) / data.height), height: SCREEN_HEIGHT });
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(small, 0, 0, canvas.width, canvas.height);
  const [value, detail] = scene.say(step, frame(step));
  slider.value = step;
  slider.ariaValueText = `${value} ${detail}`;
  byId("stage-value").textContent = value;
  byId("stage-detail").textContent = detail;
}

function seek(step) {
  pause();
  scene.position = clamp(step, 0, scene.last);
  showFrame();
}

function pause() {
  cancelAnimationFrame(playing);
  playing = undefined;
}

function play() {
  if (playing) return seek(Math.round(scene.position));
  if (scene.position === scene.last && !scene.bounces) scene.position = 0;
  let before;
  const advance = (now) => {
    // A slow computer takes longer instead of skipping steps.
    const steps = Math.min(1, (((now - (before ?? now)) / 1000) * scene.last) / scene.seconds);
    before = now;
    scene.position = clamp(scene.position + scene.direction * steps, 0, scene.last);
    // At either end, go forwards next, unless this is the far end of a scene that bounces.
    if (scene.position % scene.last === 0) scene.direction = scene.position && scene.bounces ? -1 : 1;
    playing = scene.position < scene.last || scene.bounces ? requestAnimationFrame(advance) : undefined;
    showFrame();
  };
  playing = requestAnimationFrame(advance);
}

function showBuilding(position = 0) {
  const { counts, unit } = way;
  setScene({
    name: "build", title: "Building a face", sides: [face], position, last: counts.length - 1, seconds: BUILDING_SECONDS,
    frame: (step) => faded(way.build(face, step), face.isGrey),
    say: (step, pixels) => [
      `${counts[step]} of ${counts.at(-1)}`,
      `${unit}.${step ? "" : " This is the mean face."}\n${describeError(pixels)}`,
    ],
  });
}

function showMorph(position = 0) {
  if (!partner && face === faces[0] && data.pairToMorph) { // Until the reader chooses, show the pair that lines up best.
    choose(faces[data.pairToMorph[0]]);
    partner = faces[data.pairToMorph[1]];
  }
  if (!faces.includes(partner) || partner === face) partner = nextFace(face, 1);
  const draw = way.morph(face, partner);
  setScene({
    name: "morph", title: "From one face to another", sides: [face, partner], position, last: MORPH_STEPS, seconds: MORPHING_SECONDS, bounces: true,
    frame: (step) => faded(draw(step / MORPH_STEPS), face.isGrey + (step / MORPH_STEPS) * (partner.isGrey - face.isGrey)),
    say: (step) => [`${Math.round((100 * step) / MORPH_STEPS)}%`, `of the way to the second face. ${way === SHAPED ? "Eyes, nose and mouth slide into place." : "The weights of the eigenfaces are blended."}`],
  });
}

function showRandom(position = RANDOM_STEPS) {
  const draw = way.random();
  setScene({
    name: "random", title: "A random face", position, last: 2 * RANDOM_STEPS,
    frame: (step) => draw(step / RANDOM_STEPS),
    say: (step) => [`Strength ${(step / RANDOM_STEPS).toFixed(1)}`, `Random amounts of the ${way.unit} are added to the mean face. At 1.0, the face is about as unusual as a real one.`],
  });
}

function showAligning(note = "Move the picture until the eyes are in the rings, or click one eye and then the other.") {
  setScene({ name: "align", title: "Line up your face", show: () => drawPicture(byId("stage-own"), Math.ceil(SCREEN_HEIGHT / 2 / data.height)) }, note);
}

// Called when the reader's picture has arrived, from a file or from the camera.
function showOwnPicture(isAligned) {
  showAligning(isAligned ? "If the eyes are in the rings, press Space. If not, click one eye and then the other." : "No face was found. Click one eye and then the other, or move the picture with the keys.");
}

async function showCamera() {
  setScene({ name: "camera", title: "Look at the camera", show() {} }, "Allow this page to use the camera. The picture stays on this computer.");
  const asked = scene;
  try {
    await startCamera();
    if (scene === asked) byId("stage-note").textContent = "Press Space to take the picture. It stays on this computer, and the camera then turns off.";
  } catch (error) {
    if (scene !== asked) return;
    showBuilding();
    const cause = error.name === "NotAllowedError" ? "The browser did not allow the camera." : "No camera could be started.";
    byId("stage-note").textContent = `${cause} Press O to open a picture instead.`;
  }
}

function takePhotograph() {
  const taken = photograph();
  if (!taken) return;
  stopCamera();
  usePicture(taken);
}

// The face after `from`, or before it if `step` is −1. The face `except` is skipped if there is another to choose.
function nextFace(from, step, except) {
  const next = faces.at((faces.indexOf(from) + step) % faces.length);
  return next === except && faces.length > 2 ? nextFace(next, step) : next;
}

function changeFace(step) {
  choose(nextFace(face, step, scene.name === "morph" && partner));
  if (scene.name === "morph") showMorph(Math.round(scene.position));
  else showBuilding();
}

// Switch between classic eigenfaces and shape and texture, at about the same place in the scene.
function changeWay() {
  const step = Math.round(scene.position), count = way.counts[step], isAtEnd = step === scene.last;
  way = way === CLASSIC ? SHAPED : CLASSIC;
  if (scene.name === "build") showBuilding(isAtEnd ? way.counts.length - 1 : way.counts.findLastIndex((each) => each <= count));
  else if (scene.name === "morph") showMorph(step);
  else showRandom(step);
}

// What the buttons in presenting.html do. A button's keys work only while it is shown.
const ACTIONS = {
  play,
  back: () => seek(Math.ceil(scene.position) - 1),
  forward: () => seek(Math.floor(scene.position) + 1),
  start: () => seek(0),
  end: () => seek(scene.last),
  previous: () => changeFace(-1),
  next: () => changeFace(1),
  partner() {
    partner = nextFace(partner, 1, face);
    showMorph(Math.round(scene.position));
  },
  build: () => showBuilding(),
  morph: () => showMorph(),
  random: () => showRandom(scene.name === "random" ? scene.position : RANDOM_STEPS),
  way: changeWay,
  camera: showCamera,
  take: takePhotograph,
  open() {
    if (scene.name === "camera") showBuilding();
    byId("stage-file").click();
  },
  align: () => showAligning(),
  ...Object.fromEntries(Object.entries(ARROWS).map(([key, step]) => [key, () => movePicture(...scaled(step, data.width / 80))])),
  larger: () => adjust("zoom", 0.04),
  smaller: () => adjust("zoom", -0.04),
  anticlockwise: () => adjust("tilt", -2),
  clockwise: () => adjust("tilt", 2),
  accept() {
    choose(own);
    showBuilding();
    play();
  },
  forget() {
    resetPlacing();
    if (face === own) choose(faces[0]);
    showBuilding();
  },
  screen: () => (document.fullscreenElement ? document.exitFullscreen() : byId("stage-layout").requestFullscreen?.())?.catch(() => {}),
  leave: () => view.close(),
};

function present() {
  view.showModal();
  showBuilding();
  byId("stage-face").focus();
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  if (!view.open) {
    if (key === "p" && !event.target.matches("select")) present();
    return;
  }
  const button = [...view.querySelectorAll("[data-keys]")].find((each) => !each.closest("[hidden]") && each.dataset.keys.split(" ").includes(key));
  if (!button) return;
  event.preventDefault();
  // A key that is held down must not take a picture and accept it too.
  if (!event.repeat || "repeats" in button.dataset) ACTIONS[button.dataset.action]();
}

function setUpPresenting() {
  byId("present").addEventListener("click", present);
  addEventListener("keydown", pressKey);
  // Space has its own meaning here, so it must not also press the button that has the focus. Enter does that.
  view.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
  for (const button of view.querySelectorAll("[data-action]")) button.addEventListener("click", () => ACTIONS[button.dataset.action]());
  slider.addEventListener("input", () => seek(slider.valueAsNumber));
  byId("stage-file").addEventListener("change", (event) => {
    openPicture(event.target.files[0]);
    event.target.value = ""; // so that the same file can be chosen again
  });
  letReaderMove(byId("stage-own"));
  view.addEventListener("close", () => {
    if (view.open) return; // The event comes late, and the view may have been opened again.
    pause();
    stopCamera();
    if (document.fullscreenElement) document.exitFullscreen();
  });
  document.addEventListener("visibilitychange", () => document.hidden && view.open && scene.name === "camera" && showBuilding());
}
