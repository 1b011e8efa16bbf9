function reset() {
  resetPlacing();
  resetBuilding();
  resetScatter();
  resetProbes();
  resetThreshold();
}

setUpBuilding();
setUpPlacing();
setUpScatter();
setUpProbes();
setUpThreshold();
reset();
byId("reset").addEventListener("click", reset);
// After Back, a browser may put old values into the controls without an event. A page that it kept whole is fine.
addEventListener("pageshow", (event) => event.persisted || reset());
