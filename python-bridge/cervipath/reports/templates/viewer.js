"use strict";
const [viewer, stage, caption, fields, resolution] = ["viewer", "stage", "caption", "fields", "resolution"]
  .map((id) => document.getElementById(id));
const canvas = stage.querySelector("svg"), bar = stage.querySelector(".scale");
const plates = [...document.querySelectorAll(".plate")];
const numbers = (text) => text.split(" ").map(Number);
const layers = { o: ["bare", true], m: ["mapped", false] };
let current, view, field;

function flick(key) {
  const [name, hides] = layers[key], isOn = document.body.classList.toggle(name) !== hides;
  for (const each of document.querySelectorAll(`[data-layer="${key}"]`)) each.checked = isOn;
}

// The view is its centre and the micrometres to a pixel of the screen.
function draw() {
  const { width, height } = stage.getBoundingClientRect(), { x, y, um } = view;
  canvas.setAttribute("viewBox", [x - width * um / 2, y - height * um / 2, width * um, height * um].join(" "));
  canvas.querySelector(".overlay").setAttribute("font-size", 15 * um);
  const power = 10 ** Math.floor(Math.log10(200 * um)), length = power * [5, 2, 1].find((step) => step * power <= 200 * um);
  bar.style.width = `${length / um}px`;
  bar.firstChild.textContent = length < 1000 ? `${length}\u00a0µm` : `${length / 1000}\u00a0mm`;
  const here = JSON.parse(current.dataset.pictures).filter(([l, t, r, b]) => l <= x && x <= r && t <= y && y <= b);
  resolution.textContent = here.length ? `${Math.min(...here.map((each) => each[4])).toPrecision(2)} µm/px here` : "";
}

function fit(place) {
  const boxes = current.dataset.views.split(",").map(numbers), { width, height } = stage.getBoundingClientRect();
  field = (place + boxes.length) % boxes.length;
  const [left, top, across, down] = boxes[field];
  view = { x: left + across / 2, y: top + down / 2, um: Math.max(across / width, down / height) };
  [...fields.children].forEach((each, index) => (each.ariaPressed = index === field));
  draw();
}

function unfold(plate) {
  plate.closest("details")?.setAttribute("open", "");
}

function enlarge(plate, place) {
  unfold(current = plate);
  caption.replaceChildren(...plate.querySelector(".said").cloneNode(true).childNodes);
  Object.assign(caption.dataset, { finding: plate.dataset.finding ?? "", grade: plate.dataset.grade ?? "" });
  canvas.querySelector("#shown").setAttribute("href", `#${plate.dataset.layers}`);
  canvas.querySelector("#shown-map").setAttribute("href", `#${plate.dataset.layers}-map`);
  fields.replaceChildren(...plate.dataset.views.split(",").map((_, index) => Object.assign(
    document.createElement("button"), { textContent: index ? `Cell detail ${index}` : "Whole", onclick: () => fit(index) })));
  const isStepping = viewer.open && document.activeElement.matches("[data-step]");
  if (!viewer.open) {
    viewer.showModal();
    history.pushState("enlarged", "");
  }
  if (!isStepping) viewer.focus();
  fit(place);
}

function step(by) {
  const at = plates.indexOf(viewer.open ? current : document.activeElement.closest(".plate") ?? current);
  const plate = plates[Math.max(0, Math.min(plates.length - 1, at + by))];
  if (!plate) return;
  if (viewer.open) return enlarge(plate, Math.min(field, 1));
  unfold(current = plate);
  plate.focus({ preventScroll: true });
  plate.scrollIntoView();
}

function zoom(factor, towards = [0, 0]) {
  const um = Math.max(0.05, Math.min(100, view.um / factor));
  view = { x: view.x + towards[0] * (view.um - um), y: view.y + towards[1] * (view.um - um), um };
  draw();
}

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top, width, height } = stage.getBoundingClientRect();
  zoom(event.deltaY < 0 ? 1.25 : 0.8, [event.clientX - left - width / 2, event.clientY - top - height / 2]);
}, { passive: false });

function pan(right, down) {
  view.x += right * view.um;
  view.y += down * view.um;
  draw();
}

// One pointer drags, and two pinch.
const pointers = new Map(), apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
stage.onpointerdown = (event) => pointers.set(event.pointerId, event);
stage.onpointerup = stage.onpointercancel = stage.onpointerleave = (event) => pointers.delete(event.pointerId);
stage.onpointermove = (event) => {
  const last = pointers.get(event.pointerId), other = [...pointers.values()].find((each) => each !== last);
  if (!last) return;
  pointers.set(event.pointerId, event);
  pan((last.clientX - event.clientX) / pointers.size, (last.clientY - event.clientY) / pointers.size);
  if (other) zoom(apart(event, other) / apart(last, other));
};
viewer.onclose = () => {
  if (history.state === "enlarged") history.back();
  current.focus();
};
window.onpopstate = () => history.state !== "enlarged" && viewer.close();
window.onresize = () => viewer.open && draw();

const keys = { ArrowRight: () => step(1), ArrowLeft: () => step(-1), o: () => flick("o"), m: () => flick("m") };
const viewerKeys = {
  ArrowDown: () => fit(field + 1), ArrowUp: () => fit(field - 1), "+": () => zoom(1.5), "=": () => zoom(1.5), "-": () => zoom(1 / 1.5),
};
const panKeys = { ArrowRight: () => pan(120, 0), ArrowLeft: () => pan(-120, 0), ArrowDown: () => pan(0, 120), ArrowUp: () => pan(0, -120) };
document.onkeydown = (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const open = key === "Enter" && event.target.matches(".plate") && (() => enlarge(event.target, 1));
  const action = (viewer.open && event.shiftKey && panKeys[key]) || (keys[key] ?? (viewer.open ? viewerKeys[key] : open));
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
for (const each of document.querySelectorAll("[data-layer]")) each.onchange = () => flick(each.dataset.layer);
for (const each of document.querySelectorAll("[data-step]")) each.onclick = () => step(Number(each.dataset.step));
for (const each of document.querySelectorAll(".enlarge")) each.onclick = () => enlarge(each.closest(".plate"), Number(each.value));
for (const each of document.querySelectorAll(".scripted")) each.hidden = false;
document.getElementById("close").onclick = () => viewer.close();
