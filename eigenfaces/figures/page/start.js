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
// After Back, a browser may restore the controls' old values without an event, so reset them. A cached page needs no reset.
addEventListener("pageshow", (event) => event.persisted || reset());
