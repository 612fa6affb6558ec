// The chunks that are loaded, from above, with north up.
import { CHUNK, RADIUS } from "./land.js";

/** In tiles. */
const SPAN = 2 * (RADIUS - 1) * CHUNK;

/**
 * @param {HTMLCanvasElement} canvas @param {import("three").Vector3} focus
 * @param {import("./land.js").Land} land @param {import("./people.js").People} people
 */
export function drawMinimap(canvas, focus, land, people) {
  const pen = canvas.getContext("2d");
  if (!pen) return;
  const [scale, middle] = [canvas.width / SPAN, canvas.width / 2];
  /** @type {(x: number, y: number) => [number, number]} */
  const place = (x, y) => [
    Math.round(middle + (x - focus.x) * scale),
    Math.round(middle + (y - focus.z) * scale),
  ];
  /** @type {(x: number, y: number, size: number, colour: string) => void} */
  const mark = (x, y, size, colour) => {
    const [left, top] = place(x, y);
    pen.fillStyle = "#14171f";
    pen.fillRect(left - size - 1, top - size - 1, 2 * size + 2, 2 * size + 2);
    pen.fillStyle = colour;
    pen.fillRect(left - size, top - size, 2 * size, 2 * size);
  };
  pen.clearRect(0, 0, canvas.width, canvas.height);
  for (const { x, y, picture } of land.chunks.values()) {
    pen.drawImage(picture, ...place(x * CHUNK, y * CHUNK), CHUNK * scale, CHUNK * scale);
  }
  for (const { x, y, rows } of land.chunks.values().flatMap(({ sites }) => sites)) {
    mark(x, y, 2, rows ? "#b18cf0" : "#d95b49");
  }
  for (const { now } of people.figures.values())
    if (now.role === "player") mark(now.x, now.y, 1, "#ffffff");
  pen.strokeStyle = "#ffffff";
  pen.strokeRect(middle - 10.5, middle - 8.5, 21, 17);
}

/** How far a click is from the focus, in tiles. @type {(canvas: HTMLCanvasElement, click: MouseEvent) => { x: number, z: number }} */
export const offsetOf = (canvas, { offsetX, offsetY }) => ({
  x: (offsetX / canvas.clientWidth - 0.5) * SPAN,
  z: (offsetY / canvas.clientHeight - 0.5) * SPAN,
});
