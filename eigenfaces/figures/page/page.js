// Helpers for the whole page. Always put names and paths in with textContent or an attribute, so that they are never
// read as HTML.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const byId = (id) => document.getElementById(id);
const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);
const grouped = (number) => number.toLocaleString("en");
const clamp = (number, least, most) => Math.min(Math.max(number, least), most);
const data = JSON.parse(byId("data").textContent);
