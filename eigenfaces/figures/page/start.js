function reset() {
  resetPlacing();
  resetBuilding();
  resetScatter();
  resetProbes();
  resetThreshold();
}

unpackSpaces().then(() => {
  setUpBuilding();
  setUpPlacing();
  setUpPresenting();
  setUpScatter();
  setUpProbes();
  setUpThreshold();
  reset();
  byId("reset").addEventListener("click", reset);
  // After Back, a browser may restore the controls' old values without an event, so reset them. A cached page needs no reset.
  addEventListener("pageshow", (event) => event.persisted || reset());
  byId("loading").remove();
  document.querySelector("main").hidden = false;
}).catch((error) => {
  byId("loading").textContent = "This browser could not load the eigenfaces. Try a recent version of Chrome, Edge, Firefox or Safari.";
  throw error;
});
