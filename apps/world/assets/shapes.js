// The model of each thing, from boxes, cones and balls in the palette's colours. One unit is one tile.
import * as THREE from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";

/** By letter, as the server sends it. @type {Record<string, number>} */
export const palette = {};

/** Windows, lamps and flames, which shine at night. */
const GLOWING = "YO";

export const material = new THREE.MeshLambertMaterial({ vertexColors: true, flatShading: true });
material.onBeforeCompile = (shader) => {
  shader.vertexShader = shader.vertexShader.replace(
    "void main() {",
    "attribute float glow; varying float shine; $& shine = glow;",
  );
  shader.fragmentShader = shader.fragmentShader
    .replace("void main() {", "varying float shine; $&")
    .replace("#include <emissivemap_fragment>", "$&\ntotalEmissiveRadiance += vColor.rgb * shine;");
};

/** @typedef {THREE.BufferGeometry} Shape */

/** @type {(shape: Shape, letter: string, x: number, y: number, z: number) => Shape} */
function placed(shape, letter, x, y, z) {
  const flat = (shape.index ? shape.toNonIndexed() : shape).translate(x, y, z);
  const { count } = flat.getAttribute("position");
  const colour = new THREE.Color(palette[letter]).toArray();
  const colours = Float32Array.from({ length: count * 3 }, (_, at) => colour[at % 3] ?? 0);
  const glow = new Float32Array(count).fill(Number(GLOWING.includes(letter)));
  return flat
    .deleteAttribute("uv")
    .setAttribute("color", new THREE.BufferAttribute(colours, 3))
    .setAttribute("glow", new THREE.BufferAttribute(glow, 1));
}

/** It stands on `y`. @type {(letter: string, width: number, height: number, depth: number, x?: number, y?: number, z?: number) => Shape} */
const box = (letter, width, height, depth, x = 0, y = 0, z = 0) =>
  placed(new THREE.BoxGeometry(width, height, depth), letter, x, y + height / 2, z);

/** @type {(letter: string, top: number, bottom: number, height: number, y: number, sides?: number) => Shape} */
const drum = (letter, top, bottom, height, y, sides = 7) =>
  placed(
    new THREE.CylinderGeometry(top, bottom, height, sides).rotateY(Math.PI / sides),
    letter,
    0,
    y + height / 2,
    0,
  );

/** @type {(letter: string, radius: number, x: number, y: number, z: number) => Shape} */
const ball = (letter, radius, x, y, z) =>
  placed(new THREE.IcosahedronGeometry(radius), letter, x, y, z);

/** @type {(count: number, make: (x: number, z: number, place: number) => Shape[]) => Shape[]} */
const ring = (count, make) =>
  Array.from({ length: count }, (_, place) => {
    const angle = (place * 2 * Math.PI) / count;
    return make(Math.cos(angle), Math.sin(angle), place);
  }).flat();

/** @type {(crown: string, side: string) => Shape[]} */
const tree = (crown, side) => [
  drum("n", 0.13, 0.2, 1.5, -0.4, 5),
  ball(crown, 0.95, 0, 1.65, 0),
  ball(side, 0.6, 0.5, 1.3, 0.3),
];

/** @type {Record<string, () => Shape[]>} */
const MODELS = {
  oak: () => tree("h", "G"),
  cherry: () => tree("p", "P"),
  pine: () => [
    drum("n", 0.12, 0.16, 1, -0.4, 5),
    drum("q", 0, 0.85, 1.5, 0.5, 6),
    drum("Q", 0, 0.62, 1.4, 1.3, 6),
  ],
  palm: () => [
    drum("N", 0.09, 0.15, 2.4, -0.3, 5),
    ...ring(5, (x, z) => [
      box("h", 1.1, 0.05, 0.32, 0.5).rotateZ(-0.35).rotateY(Math.atan2(z, x)).translate(0, 2.15, 0),
    ]),
  ],
  cactus: () => [
    drum("h", 0.17, 0.2, 1.6, -0.2),
    box("h", 0.8, 0.2, 0.2, 0, 0.55),
    box("G", 0.2, 0.55, 0.2, 0.4, 0.55),
  ],
  bush: () => [
    ball("G", 0.45, 0, 0.25, 0),
    ...ring(3, (x, z) => [box("R", 0.12, 0.12, 0.12, x * 0.3, 0.42, z * 0.3)]),
  ],
  boulder: () => [ball("S", 0.55, 0, 0.18, 0)],
  flowers: () =>
    ring(3, (x, z, place) => [
      box("G", 0.04, 0.35, 0.04, x * 0.3, -0.1, z * 0.3),
      box("wyP".charAt(place), 0.17, 0.1, 0.17, x * 0.3, 0.25, z * 0.3),
    ]),
  mushrooms: () => [box("c", 0.1, 0.3, 0.1, 0, -0.1), drum("R", 0.06, 0.24, 0.14, 0.2, 6)],
  reeds: () =>
    ring(3, (x, z, place) => [box("A", 0.06, 0.7 + place * 0.15, 0.06, x * 0.2, -0.1, z * 0.2)]),
  shells: () => [ball("p", 0.15, 0, 0.04, 0)],
  grain: () => ring(3, (x, z) => [box("y", 0.14, 0.6, 0.14, x * 0.27, -0.1, z * 0.27)]),
  stump: () => [drum("N", 0.2, 0.25, 0.4, -0.2)],
  house: () => [
    box("S", 2.9, 1.2, 2.7, 0, -1),
    box("c", 2.8, 1.4, 2.6, 0, 0.2),
    drum("R", 0.35, 2.4, 1.3, 1.6, 4),
    box("s", 0.35, 1, 0.35, 0.8, 1.9, -0.3),
    box("n", 0.6, 1.1, 0.1, 0, 0.2, 1.3),
    ...[-0.9, 0.9].map((x) => box("Y", 0.5, 0.5, 2.68, x, 0.7)),
    box("Y", 2.88, 0.5, 0.6, 0, 0.7),
  ],
  tower: () => [
    drum("l", 1.1, 1.35, 5, -1, 8),
    drum("b", 0, 1.55, 1.9, 4, 8),
    box("n", 0.6, 1.2, 0.2, 0, 0, 1.15),
    box("Y", 0.4, 0.6, 2.25, 0, 2.8),
    box("Y", 2.25, 0.6, 0.4, 0, 2.8),
  ],
  well: () => [
    drum("S", 0.5, 0.5, 0.7, -0.3, 8),
    drum("2", 0.38, 0.38, 0.02, 0.4, 8),
    ...[-0.42, 0.42].map((x) => box("n", 0.08, 1.1, 0.08, x)),
    drum("R", 0, 0.8, 0.45, 1.1, 4),
  ],
  lamp: () => [
    box("K", 0.08, 1.5, 0.08, 0, -0.2),
    box("Y", 0.26, 0.3, 0.26, 0, 1.25),
    drum("K", 0, 0.28, 0.18, 1.55, 4),
  ],
  campfire: () => [
    ...ring(7, (x, z) => [ball("s", 0.14, x * 0.42, 0.05, z * 0.42)]),
    drum("O", 0, 0.3, 0.75, 0, 5),
    ball("Y", 0.2, 0.08, 0.15, 0.1),
  ],
  fence: () => [
    box("n", 0.14, 0.9, 0.14, 0, -0.2),
    box("N", 1, 0.1, 0.06, 0, 0.2),
    box("N", 1, 0.1, 0.06, 0, 0.48),
  ],
  sign: () => [box("n", 0.1, 0.8, 0.1, 0, -0.2), box("N", 0.75, 0.45, 0.12, 0, 0.5)],
  bundle: () => [ball("t", 0.28, 0, 0.2, 0)],
  bridge: () => [box("N", 1, 0.12, 1, 0, 0.2), box("n", 0.16, 0.9, 0.16, 0, -0.7)],
};

/** @type {Map<string, Shape>} */
const made = new Map();

/** A copy, to move into place. @type {(kind: string) => Shape} */
export function thing(kind) {
  const model = made.get(kind) ?? mergeGeometries(MODELS[kind]?.() ?? [ball("v", 0.3, 0, 0.3, 0)]);
  made.set(kind, model);
  return model.clone();
}

/** Gives a sprite depth: each run of pixels is about as deep as it is wide. @type {(rows: string[]) => Shape} */
export function landmark(rows) {
  const PIXEL = 0.25;
  const blocks = rows.flatMap((row, line) =>
    [...row.matchAll(/[^.]+/g)].flatMap(({ 0: run, index }) =>
      [...run.matchAll(/(.)\1*/g)].map(({ 0: stroke, index: within }) => {
        const aside = Math.abs(within + stroke.length / 2 - run.length / 2);
        const depth = Math.max(2, Math.min(8, run.length - aside));
        const x = index + within + stroke.length / 2 - row.length / 2;
        const y = rows.length - 1 - line;
        return box(stroke.charAt(0), stroke.length, 1, depth, x, y).scale(PIXEL, PIXEL, PIXEL);
      }),
    ),
  );
  return mergeGeometries([...blocks, drum("S", 2.5, 2.7, 1.6, -1.55, 10)]).translate(0, 0.05, 0);
}

/** It faces north. @type {(paints: string) => Shape} */
export function person([hair = "k", skin = "f", clothes = "R"]) {
  return mergeGeometries([
    ...[-1, 1].flatMap((side) => [
      box("K", 0.17, 0.35, 0.2, side * 0.11),
      box(skin, 0.11, 0.36, 0.14, side * 0.3, 0.4),
      box("k", 0.06, 0.08, 0.02, side * 0.1, 0.98, -0.21),
    ]),
    box(clothes, 0.48, 0.48, 0.3, 0, 0.33),
    box(skin, 0.42, 0.4, 0.4, 0, 0.81),
    box(hair, 0.48, 0.16, 0.46, 0, 1.14),
    box(hair, 0.48, 0.3, 0.14, 0, 0.88, 0.17),
  ]);
}
