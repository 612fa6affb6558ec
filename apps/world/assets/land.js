// The terrain: which chunks to ask for, in how much detail, and their meshes.
import * as THREE from "three";
import { CSS2DObject } from "three/addons/renderers/CSS2DRenderer.js";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import { make } from "../page.js";
import { landmark, material, palette, thing } from "./shapes.js";

/**
 * @typedef {{ name: string, x: number, y: number, rows: string[] | null }} Site
 * @typedef {{ x: number, y: number, step: number, heights: number[], paints: string,
 *   things: [string, number, number][], sites: Site[] }} Chunk
 * @typedef {Chunk & { group: THREE.Group, picture: HTMLCanvasElement, isStale: boolean }} Loaded
 */

export const CHUNK = 32;
/** In chunks. */
export const RADIUS = 5;
const AT_ONCE = 6;
/** A height is in sixteenths of a tile. */
const RISE = 1 / 16;
/** Each chunk's edge hangs down this far, to hide the cracks beside a coarser one. */
const SKIRT = 2;
const UPRIGHT = ["house", "tower", "well", "lamp", "fence", "sign", "bridge", "campfire", "grain"];

/** Tiles between heights, at that many chunks from the focus. @type {(distance: number) => number} */
const stepAt = (distance) => (distance < 1.5 ? 1 : distance < 3.2 ? 2 : 4);

/** @type {(x: number, y: number) => string} */
const keyOf = (x, y) => `${x} ${y}`;

/** @type {(paints: string) => HTMLCanvasElement} */
function paint(paints) {
  const side = Math.sqrt(paints.length);
  const pixels = new ImageData(side, side);
  const view = new DataView(pixels.data.buffer);
  for (let at = 0; at < paints.length; at++)
    view.setUint32(at * 4, (palette[paints.charAt(at)] ?? 0) * 256 + 255);
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(pixels, 0, 0);
  return canvas;
}

/** In tiles from its corner. @type {(chunk: Chunk, x: number, z: number) => number} */
function heightIn({ heights, step }, x, z) {
  const cells = CHUNK / step;
  const [column, row] = [
    Math.min(Math.floor(x / step), cells - 1),
    Math.min(Math.floor(z / step), cells - 1),
  ];
  const along = (/** @type {number} */ line) => {
    const at = line * (cells + 1) + column;
    return THREE.MathUtils.lerp(heights[at] ?? 0, heights[at + 1] ?? 0, x / step - column);
  };
  return THREE.MathUtils.lerp(along(row), along(row + 1), z / step - row) * RISE;
}

/** @type {(chunk: Chunk, picture: HTMLCanvasElement) => THREE.Mesh} */
function ground(chunk, picture) {
  const span = CHUNK / chunk.step + 2;
  const shape = new THREE.PlaneGeometry(1, 1, span, span);
  const [position, normal, uv] = [
    shape.getAttribute("position"),
    shape.getAttribute("normal"),
    shape.getAttribute("uv"),
  ];
  const within = (/** @type {number} */ tiles) => THREE.MathUtils.clamp(tiles, 0, CHUNK);
  for (let at = 0; at < position.count; at++) {
    const [column, row] = [at % (span + 1), Math.floor(at / (span + 1))];
    const [x, z] = [within((column - 1) * chunk.step), within((row - 1) * chunk.step)];
    const isSkirt = column % span === 0 || row % span === 0;
    position.setXYZ(at, x, heightIn(chunk, x, z) - (isSkirt ? SKIRT : 0), z);
    uv.setXY(at, x / CHUNK, 1 - z / CHUNK);
    const [west, east, north, south] = [within(x - 2), within(x + 2), within(z - 2), within(z + 2)];
    const across = (heightIn(chunk, west, z) - heightIn(chunk, east, z)) / (east - west);
    const down = (heightIn(chunk, x, north) - heightIn(chunk, x, south)) / (south - north);
    normal.setXYZ(at, across, 1, down);
  }
  const map = new THREE.CanvasTexture(picture);
  map.colorSpace = THREE.SRGBColorSpace;
  if (chunk.step === 1) map.magFilter = THREE.NearestFilter;
  return Object.assign(new THREE.Mesh(shape, new THREE.MeshLambertMaterial({ map })), {
    receiveShadow: true,
  });
}

/** All that stands on it, as one mesh. @type {(chunk: Chunk) => THREE.Mesh[]} */
function things(chunk) {
  const shapes = chunk.things.map(([kind, x, z]) => {
    const shape = thing(kind);
    const chance = THREE.MathUtils.seededRandom(x * 97 + z * 7919);
    const size = 0.85 + chance * 0.4;
    if (!UPRIGHT.includes(kind)) shape.rotateY(chance * 40).scale(size, size, size);
    return shape.translate(
      x + 0.5,
      kind === "bridge" ? 0 : heightIn(chunk, x + 0.5, z + 0.5),
      z + 0.5,
    );
  });
  for (const { rows, x, y } of chunk.sites) {
    const [across, down] = [x - chunk.x * CHUNK + 0.5, y - chunk.y * CHUNK + 0.5];
    if (rows) shapes.push(landmark(rows).translate(across, heightIn(chunk, across, down), down));
  }
  if (shapes.length === 0) return [];
  return [
    Object.assign(new THREE.Mesh(mergeGeometries(shapes), material), {
      castShadow: chunk.step === 1,
    }),
  ];
}

export class Land {
  group = new THREE.Group();
  /** @type {Map<string, Loaded>} */
  chunks = new Map();
  /** @type {Set<string>} */
  asked = new Set();

  /** The next chunks to ask for, the nearest first. Those left far behind are dropped. @param {THREE.Vector3} focus */
  wanted(focus) {
    const [middleX, middleY] = [Math.floor(focus.x / CHUNK), Math.floor(focus.z / CHUNK)];
    for (const [key, { x, y }] of this.chunks) {
      if (Math.hypot(x - middleX, y - middleY) > RADIUS + 2) this.#drop(key);
    }
    const wishes = [];
    for (let y = middleY - RADIUS; y <= middleY + RADIUS; y++) {
      for (let x = middleX - RADIUS; x <= middleX + RADIUS; x++) {
        const distance = Math.hypot(x - middleX, y - middleY);
        const [step, had] = [stepAt(distance), this.chunks.get(keyOf(x, y))];
        const isCurrent = had?.step === step && !had.isStale;
        if (distance < RADIUS + 0.9 && !isCurrent && !this.asked.has(keyOf(x, y)))
          wishes.push({ x, y, step, distance });
      }
    }
    const next = wishes
      .sort((one, other) => one.distance - other.distance)
      .slice(0, AT_ONCE - this.asked.size);
    for (const { x, y } of next) this.asked.add(keyOf(x, y));
    return next.map(({ x, y, step }) => ({ x, y, step }));
  }

  /** @param {Iterable<{ x: number, y: number }>} places */
  markStale(places) {
    for (const { x, y } of places)
      Object.assign(this.chunks.get(keyOf(x, y)) ?? {}, { isStale: true });
  }

  /** @param {Chunk} chunk */
  add(chunk) {
    const [key, picture, group] = [keyOf(chunk.x, chunk.y), paint(chunk.paints), new THREE.Group()];
    this.#drop(key);
    group.position.set(chunk.x * CHUNK, 0, chunk.y * CHUNK);
    group.add(ground(chunk, picture), ...things(chunk));
    for (const { name, x, y } of chunk.step < 4 ? chunk.sites : []) {
      const [across, down] = [x - group.position.x + 0.5, y - group.position.z + 0.5];
      const label = new CSS2DObject(make("div", { class: "site" }, name));
      label.position.set(across, heightIn(chunk, across, down) + 6, down);
      group.add(label);
    }
    this.group.add(group);
    this.chunks.set(key, { ...chunk, group, picture, isStale: false });
    this.asked.delete(key);
  }

  /** @param {string} key */
  #drop(key) {
    const group = this.chunks.get(key)?.group;
    for (const part of group?.children ?? []) {
      if (!(part instanceof THREE.Mesh)) continue;
      part.geometry.dispose();
      if (part.material !== material)
        for (const held of [part.material.map, part.material]) held.dispose();
    }
    group?.clear().removeFromParent();
    this.chunks.delete(key);
  }

  /** Where a foot rests: on the ground, or else on a bridge or in the water. @param {number} x @param {number} z */
  heightAt(x, z) {
    const chunk = this.chunks.get(keyOf(Math.floor(x / CHUNK), Math.floor(z / CHUNK)));
    if (!chunk) return 0;
    const [across, down] = [x - chunk.x * CHUNK, z - chunk.y * CHUNK];
    const isHere = (/** @type {Chunk["things"][0]} */ [kind, column, row]) =>
      kind === "bridge" && column === Math.floor(across) && row === Math.floor(down);
    const height = heightIn(chunk, across, down);
    return height > 0.3 ? height : chunk.things.some(isHere) ? 0.32 : Math.max(height, -0.45);
  }
}
