// Players and characters: their figures, which glide from tile to tile, and the buttons that follow them.
import * as THREE from "three";
import { CSS2DObject } from "three/addons/renderers/CSS2DRenderer.js";
import { make } from "../page.js";
import { material, person } from "./shapes.js";

/**
 * @typedef {{ name: string, role: string, x: number, y: number, doing: string | null, facing: number,
 *   isIndoors: boolean, paints: string, speech: string | null }} Person
 * @typedef {{ now: Person, mesh: THREE.Mesh, tag: CSS2DObject, bubble: HTMLElement, button: HTMLElement }} Figure
 */

/** In tiles a second, for a player and for a character. */
const [WALK, STROLL] = [5.2, 2.6];
/** Further than this, one has not walked but been moved. */
const LEAP = 8;
/** From the camera, within which a character's name shows. */
const NAME_RANGE = 45;

export class People {
  group = new THREE.Group();
  /** @type {Map<string, Figure>} */
  figures = new Map();
  /** @type {string | undefined} */
  followed;

  /** @param {HTMLElement} list */
  constructor(list) {
    this.list = list;
  }

  /** @param {string | undefined} name */
  follow(name) {
    this.followed = name;
    for (const [own, { button }] of this.figures) button.ariaPressed = String(own === name);
  }

  /** @param {Person[]} people */
  update(people) {
    const present = new Map(people.map((now) => [now.name, now]));
    for (const [name, { mesh, button, now }] of this.figures) {
      if (present.get(name)?.paints === now.paints) continue;
      mesh.clear().removeFromParent().geometry.dispose();
      button.remove();
      this.figures.delete(name);
    }
    for (const now of people) {
      const figure = this.figures.get(now.name) ?? this.#add(now);
      figure.now = now;
      figure.bubble.textContent = now.speech;
      figure.button.title = `${now.doing ?? "playing"} at ${now.x}, ${now.y}`;
    }
  }

  /** @param {Person} now */
  #add(now) {
    const [isPlayer, bubble] = [now.role === "player", make("span", {})];
    const tag = new CSS2DObject(
      make("div", { class: isPlayer ? "tag player" : "tag" }, bubble, make("b", {}, now.name)),
    );
    tag.center.set(0.5, 1);
    tag.position.y = 1.5;
    const mesh = Object.assign(new THREE.Mesh(person(now.paints), material), { castShadow: true });
    mesh.add(tag).position.set(now.x + 0.5, 0, now.y + 0.5);
    const button = make(
      "button",
      { type: "button" },
      isPlayer ? now.name : `${now.name}, ${now.role}`,
    );
    button.ariaPressed = String(this.followed === now.name);
    button.addEventListener("click", () =>
      this.follow(this.followed === now.name ? undefined : now.name),
    );
    this.list[isPlayer ? "prepend" : "append"](button);
    this.group.add(mesh);
    const figure = { now, mesh, tag, bubble, button };
    this.figures.set(now.name, figure);
    return figure;
  }

  /**
   * Returns whether anyone has moved.
   * @param {number} seconds @param {import("./land.js").Land} land @param {THREE.Vector3} eye
   */
  animate(seconds, land, eye) {
    let hasMoved = false;
    for (const { now, mesh, tag } of this.figures.values()) {
      const { position } = mesh;
      const way = new THREE.Vector3(now.x + 0.5 - position.x, 0, now.y + 0.5 - position.z);
      const [left, pace] = [way.length(), now.role === "player" ? WALK : STROLL];
      position.add(left > LEAP ? way : way.clampLength(0, pace * seconds * Math.max(1, left)));
      const bounce = Math.abs(Math.sin((position.x + position.z) * Math.PI)) * 0.12;
      position.y = land.heightAt(position.x, position.z) + bounce;
      mesh.rotation.set(
        now.doing === "sleeping" && left < 0.01 ? -Math.PI / 2 : 0,
        (-now.facing * Math.PI) / 2,
        0,
        "YXZ",
      );
      mesh.visible = !now.isIndoors;
      tag.visible = now.role === "player" || position.distanceTo(eye) < NAME_RANGE;
      hasMoved ||= left > 0.01;
    }
    return hasMoved;
  }
}
