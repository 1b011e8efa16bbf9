// The textbook's rule: a threshold on the distance, which the reader moves. The slider holds its value.
function countErrors() {
  const slider = byId("distance"), threshold = slider.valueAsNumber;
  byId("distance-value").textContent = slider.value;
  byId("cut").style.setProperty("--at", `${(100 * (threshold - slider.min)) / (slider.max - slider.min)}%`);
  for (const row of document.querySelectorAll("#textbook [data-groups]")) {
    const distances = row.dataset.groups.split(" ").flatMap((group) => data.distances[group] ?? []);
    const accepted = distances.filter((distance) => distance <= threshold).length;
    row.querySelector("td b").textContent = grouped(row.dataset.counts === "accepted" ? accepted : distances.length - accepted);
  }
}

function dragThreshold(event) {
  const slider = byId("distance"), { left, width } = byId("distances").getBoundingClientRect();
  slider.valueAsNumber = Number(slider.min) + ((slider.max - slider.min) * (event.clientX - left)) / width;
  countErrors();
}

function resetThreshold() {
  if (!byId("textbook")) return;
  byId("distance").value = byId("distance").defaultValue;
  countErrors();
}

function setUpThreshold() {
  if (!byId("textbook")) return;
  const area = byId("distances");
  byId("distance").addEventListener("input", countErrors);
  area.addEventListener("pointerdown", (event) => area.setPointerCapture(event.pointerId));
  // Nothing moves on pointerdown, because a finger that lands on the chart may only want to scroll the page.
  area.addEventListener("pointermove", (event) => area.hasPointerCapture(event.pointerId) && dragThreshold(event));
  area.addEventListener("click", (event) => {
    dragThreshold(event);
    byId("distance").focus({ preventScroll: true }); // The arrow keys can then adjust the threshold.
  });
}
