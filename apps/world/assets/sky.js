// The sun, the haze and the sea, which all follow the focus.
import * as THREE from "three";
import { CHUNK, RADIUS } from "./land.js";

/** An hour, and then the colours of the sky, the sun and the shade. @type {[number, number, number, number][]} */
const DAY = [
  [0, 0x1c2850, 0x7488c8, 0x6c7cb8],
  [2.5, 0x1c2850, 0x7488c8, 0x6c7cb8],
  [4, 0xf0b08c, 0xffb27a, 0xb0a0b8],
  [6, 0xbfe0f5, 0xfff2d8, 0xe2ecff],
  [20, 0xbfe0f5, 0xfff2d8, 0xe2ecff],
  [22, 0xe8906c, 0xff9a5c, 0xa890b0],
  [23.2, 0x1c2850, 0x7488c8, 0x6c7cb8],
  [24, 0x1c2850, 0x7488c8, 0x6c7cb8],
];
/** In tiles from the focus. */
const [SHADOWS, HORIZON] = [40, RADIUS * CHUNK];

export class Sky {
  haze = new THREE.Fog(0);
  sun = new THREE.DirectionalLight(0xffffff, 1.9);
  shade = new THREE.AmbientLight(0xffffff, 1.6);
  sea = new THREE.Mesh(
    new THREE.CircleGeometry(3 * HORIZON).rotateX(-Math.PI / 2),
    new THREE.MeshLambertMaterial({ color: 0x3f9be0, transparent: true, opacity: 0.55 }),
  );
  hour = 12;

  /** @param {THREE.Scene} scene */
  constructor(scene) {
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.set(2048, 2048);
    this.sun.shadow.normalBias = 0.05;
    Object.assign(this.sun.shadow.camera, {
      left: -SHADOWS,
      right: SHADOWS,
      top: SHADOWS,
      bottom: -SHADOWS,
    });
    Object.assign(scene, { fog: this.haze, background: this.haze.color });
    scene.add(this.sun, this.sun.target, this.shade, this.sea);
  }

  /** @param {THREE.Vector3} focus @param {number} distance From the camera to the focus. */
  update(focus, distance) {
    const next = DAY.findIndex(([hour]) => hour > this.hour);
    const [before, after] = [DAY[next - 1], DAY[next]];
    if (!before || !after) return;
    const share = (this.hour - before[0]) / (after[0] - before[0]);
    for (const [place, { color }] of [this.haze, this.sun, this.shade].entries()) {
      color.set(before[place + 1] ?? 0).lerp(new THREE.Color(after[place + 1]), share);
    }
    [this.haze.near, this.haze.far] = [distance + HORIZON * 0.3, distance * 0.6 + HORIZON * 0.95];
    // It crosses from east to west, by the south.
    const angle = (this.hour / 24) * Math.PI;
    this.sun.target.position.copy(focus).round();
    this.sun.position
      .set(Math.cos(angle) * 90, 45 + Math.sin(angle) * 30, 45)
      .add(this.sun.target.position);
    this.sea.position.set(focus.x, 0, focus.z);
  }
}
