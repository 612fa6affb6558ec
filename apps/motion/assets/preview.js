// The figure that plays the motion, and the controls under it.
import * as THREE from "three";
import { find } from "../page.js";
import { HEIGHT, loadClip, Stage } from "../stage.js";

/** @typedef {import("../stage.js").Actor} Actor */
/** @typedef {{ vrma: ArrayBuffer, seat: [number, number, number] | null }} Take */

/** Of the standard figure, in metres. */
const FIGURE_HEIGHT = 1.7;
const SEAT_WIDTH = 0.4;

const button = find(document, "#play", HTMLButtonElement);
const slider = find(document, "#time", HTMLInputElement);
const clock = find(document, "#clock", HTMLElement);
const stage = new Stage(find(document, "#screen canvas", HTMLCanvasElement));
const look = new THREE.MeshLambertMaterial({ color: 0xb9b2a4 });
const stool = new THREE.Mesh(new THREE.BoxGeometry(SEAT_WIDTH, 1, SEAT_WIDTH), look);
/** @type {Actor | undefined} */
let actor;
/** @type {import("../stage.js").Clip | undefined} */
let clip;
let isPaused = false;

stool.visible = false;
stage.scene.add(stool, new THREE.GridHelper(4, 16, 0x8a918b, 0xb4bab5));
stage.onFrame = () => {
  slider.valueAsNumber = actor?.time ?? 0;
  clock.textContent = `${slider.valueAsNumber.toFixed(2)} of ${Number(slider.max).toFixed(2)} s`;
};

/** @type {(pauses: boolean) => void} */
function pause(pauses) {
  isPaused = pauses;
  button.textContent = isPaused ? "Play" : "Pause";
  if (actor) actor.isPaused = isPaused;
}

/** Stays at the same moment, so that a pose can be tuned while it is paused. */
function start() {
  if (!actor || !clip) return;
  const time = Math.min(slider.valueAsNumber, clip.duration);
  slider.max = String(clip.duration);
  actor.isPaused = isPaused;
  actor.play(clip, { loops: true, fade: 0 });
  seek(time);
}

/** @type {(seconds: number) => void} */
function seek(seconds) {
  // A loop's very end is its start.
  if (actor && clip) actor.time = Math.min(seconds, clip.duration - 0.001);
}

/** @type {(seconds: number) => void} */
export function stopAt(seconds) {
  pause(true);
  seek(seconds);
}

/** @type {(model: string | ArrayBuffer) => Promise<void>} */
export async function cast(model) {
  actor = await stage.load(model);
  stage.show([actor]);
  stage.frame("wide");
  start();
}

/** @type {(take: Take) => Promise<void>} */
export async function play({ vrma, seat }) {
  clip = await loadClip(vrma);
  stool.visible = seat !== null;
  if (seat) {
    const top = new THREE.Vector3(...seat).multiplyScalar(HEIGHT / FIGURE_HEIGHT);
    stool.scale.y = top.y;
    stool.position.set(top.x, top.y / 2, top.z);
  }
  start();
}

pause(matchMedia("(prefers-reduced-motion: reduce)").matches);
button.addEventListener("click", () => pause(!isPaused));
slider.addEventListener("input", () => stopAt(slider.valueAsNumber));
