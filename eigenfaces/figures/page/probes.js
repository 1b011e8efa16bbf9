// The section "Who is this?". The template writes the cards, and this script adds their pictures and the filter.
function filterProbes() {
  const wanted = document.querySelector("#outcomes :checked")?.value;
  for (const item of document.querySelectorAll("[data-outcome]")) item.hidden = Boolean(wanted) && item.dataset.outcome !== wanted;
  if (byId("failures")) byId("failures").hidden = !byId("failures").querySelector("li:not([hidden])");
}

function resetProbes() {
  for (const choice of document.querySelectorAll("#outcomes input")) choice.checked = !choice.value;
  filterProbes();
}

function setUpProbes() {
  for (const image of document.querySelectorAll("img[data-thumbnail]")) image.src = data.thumbnails[image.dataset.thumbnail];
  byId("outcomes")?.addEventListener("change", filterProbes);
}
