// The 3D view: its socket, its camera, and a frame whenever something has changed.
import * as THREE from "three";
import { MapControls } from "three/addons/controls/MapControls.js";
import { CSS2DRenderer } from "three/addons/renderers/CSS2DRenderer.js";
import { find } from "../page.js";
import { Land } from "./land.js";
import { drawMinimap, offsetOf } from "./minimap.js";
import { People } from "./people.js";
import { palette } from "./shapes.js";
import { Sky } from "./sky.js";

const RECONNECT_MS = 2000;
const stage = find(document, "#stage", HTMLElement);
const clock = find(document, "#clock", HTMLElement);
const minimap = find(document, "#minimap", HTMLCanvasElement);

function startRenderer() {
  try {
    return new THREE.WebGLRenderer({ antialias: true });
  } catch (error) {
    clock.textContent = "This view needs WebGL, which the browser has turned off.";
    throw error;
  }
}

const [renderer, labels, scene] = [startRenderer(), new CSS2DRenderer(), new THREE.Scene()];
const [land, people, sky] = [
  new Land(),
  new People(find(document, "#people", HTMLElement)),
  new Sky(scene),
];
const camera = new THREE.PerspectiveCamera(40, 1, 0.5, 600);
const controls = new MapControls(camera, renderer.domElement);
const focus = controls.target;
renderer.shadowMap.enabled = true;
stage.append(renderer.domElement, labels.domElement);
scene.add(land.group, people.group);
Object.assign(controls, { minDistance: 6, maxDistance: 130, maxPolarAngle: 1.35, keyPanSpeed: 30 });
controls.listenToKeyEvents(stage);
camera.position.set(-6, 10.5, 28);

let hasChanged = true;
/** @type {WebSocket} */
let socket;
let toldFocus = "";

/** Takes the camera along. @param {THREE.Vector3Like} by */
function move(by) {
  focus.add(by);
  camera.position.add(by);
  hasChanged = true;
}

/** Tells the server where the focus is, and asks for the chunks around it. */
function ask() {
  if (socket.readyState !== WebSocket.OPEN) return;
  const [x, y] = [Math.floor(focus.x), Math.floor(focus.z)];
  const wish = JSON.stringify({ focus: { x: x & ~7, y: y & ~7 } });
  if (wish !== toldFocus) socket.send(wish);
  toldFocus = wish;
  for (const chunk of land.wanted(focus)) socket.send(JSON.stringify({ chunk }));
  stage.ariaBusy = String(land.asked.size > 0);
  stage.dataset.focus = `${x}, ${y}`;
}

function connect() {
  socket = new WebSocket("/apps/world/api/live");
  socket.addEventListener("message", ({ data }) => {
    const message = JSON.parse(data);
    Object.assign(palette, message.palette);
    if (message.chunk) land.add(message.chunk);
    if (message.now) {
      people.update(message.now.people);
      land.markStale(message.stale);
      sky.hour = message.now.hour;
      if (clock.textContent !== message.now.time) clock.textContent = message.now.time;
    }
    hasChanged = true;
    ask();
  });
  socket.addEventListener("close", () => {
    clock.textContent = "Connecting…";
    toldFocus = "";
    land.asked.clear();
    land.markStale(land.chunks.values());
    setTimeout(connect, RECONNECT_MS);
  });
}

let drawnAt = 0;

/** @param {number} time */
function frame(time) {
  const seconds = Math.min((time - drawnAt) / 1000, 1);
  drawnAt = time;
  hasChanged = people.animate(seconds, land, camera.position) || hasChanged;
  const ahead = people.figures.get(people.followed ?? "")?.mesh.position ?? focus;
  const way = new THREE.Vector3(ahead.x, Math.max(land.heightAt(ahead.x, ahead.z), 0), ahead.z).sub(
    focus,
  );
  if (way.length() > 0.02) move(way.multiplyScalar(Math.min(1, seconds * 5)));
  if (!hasChanged) return;
  camera.position.y = Math.max(
    camera.position.y,
    land.heightAt(camera.position.x, camera.position.z) + 2,
  );
  controls.update();
  hasChanged = false;
  ask();
  sky.update(focus, controls.getDistance());
  renderer.render(scene, camera);
  labels.render(scene, camera);
  drawMinimap(minimap, focus, land, people);
}

controls.addEventListener("change", () => {
  hasChanged = true;
});
stage.addEventListener("pointerdown", ({ button }) => button === 0 && people.follow(undefined));
minimap.addEventListener("click", (click) => {
  people.follow(undefined);
  move({ ...offsetOf(minimap, click), y: 0 });
});
new ResizeObserver(() => {
  const { clientWidth: width, clientHeight: height } = stage;
  renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
  for (const layer of [renderer, labels]) layer.setSize(width, height);
  camera.aspect = width / height;
  camera.updateProjectionMatrix();
  hasChanged = true;
}).observe(stage);
new IntersectionObserver((entries) => {
  renderer.setAnimationLoop(entries.at(-1)?.isIntersecting ? frame : null);
}).observe(stage);
connect();
