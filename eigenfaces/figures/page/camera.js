// The camera. It is on only while the presentation shows its live picture.
let cameraRequest = 0; // Counts the starts and stops. If it changes while the browser asks for permission, the answer is out of date.

// Resolves when the live picture is showing. Rejects if there is no camera or the reader refuses it.
async function startCamera() {
  const request = ++cameraRequest;
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1280 }, facingMode: "user" }, audio: false });
  if (request !== cameraRequest) return stopTracks(stream);
  byId("video").srcObject = stream;
  await byId("video").play();
}

function stopTracks(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

function stopCamera() {
  cameraRequest++;
  stopTracks(byId("video").srcObject);
  byId("video").srcObject = null;
}

// The camera's present picture, or null if it has none yet.
function photograph() {
  const video = byId("video");
  if (!video.srcObject || video.readyState < video.HAVE_CURRENT_DATA) return null;
  const canvas = make("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0);
  return canvas;
}
