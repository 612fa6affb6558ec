// One avatar's life between frames: its queue of clips, its mood, its blinks, lips and gaze.
import { MathUtils, Object3D } from "three";
import { SHAPES } from "./lips.js";

/** @typedef {import("../stage.js").Clip} Clip */
/** @typedef {{ name: string, clip: Clip, loops: boolean, yields?: boolean }} Act One that yields gives way to the next. */

const MOODS = ["happy", "angry", "sad", "relaxed", "surprised"];
const FADE_SECONDS = 0.4;
/** A loop goes round for at least this long. */
const LOOP_SECONDS = 4;
const MOST_QUEUED = 3;
const BLINK_SECONDS = 0.2;
/** How long a mood outlasts its speech. */
const MOOD_SECONDS = 2.5;
/** How far, in radians, it turns towards another that speaks. */
const TURN = 0.45;

export class Performer {
  /** @type {import("./lips.js").Lips | undefined} While it speaks. */
  lips;
  /** @type {Performer | undefined} */
  listensTo;
  /** @type {Act | undefined} */
  act;
  mood = { name: "neutral", weight: 0, secondsLeft: 0 };
  /** @type {Act[]} */
  #queue = [];
  #secondsLeft = 0;
  #sinceBlink = -1 - 3 * Math.random();
  /** @type {Record<string, number>} Where each expression has got to. */
  #weights = {};
  #sight = new Object3D();
  #idle;

  /**
   * @param {import("../stage.js").Actor} actor
   * @param {Clip} idle
   */
  constructor(actor, idle) {
    this.actor = actor;
    this.#idle = idle;
    actor.play(idle, { loops: true });
    // So that no two breathe in step.
    actor.time = Math.random() * idle.duration;
  }

  /**
   * It waits its turn. Of too many, the oldest is dropped: the words have moved on.
   * @type {(act: Act) => void}
   */
  enqueue(act) {
    this.#queue = [...this.#queue.filter(({ yields }) => !yields), act].slice(-MOST_QUEUED);
    if (this.act?.yields) this.#secondsLeft = 0;
  }

  /** Drops its queue, and goes back to rest. */
  settle() {
    this.#queue = [];
    this.#secondsLeft = 0;
  }

  /** @type {(name: string, weight: number) => void} */
  feel(name, weight) {
    this.mood = { name, weight, secondsLeft: MOOD_SECONDS };
  }

  /** @type {(seconds: number, camera: Object3D) => void} */
  update(seconds, camera) {
    this.#advance(seconds);
    this.#express(seconds);
    const { root, vrm } = this.actor;
    const other = this.listensTo?.actor;
    const turn = other ? Math.sign(other.root.position.x - root.position.x) * TURN : 0;
    root.rotation.y = MathUtils.damp(root.rotation.y, turn, 3, seconds);
    this.#sight.position.copy(other?.place("head") ?? camera.position);
    if (vrm.lookAt) vrm.lookAt.target = this.act?.clip.lookAtTrack ? null : this.#sight;
  }

  /** @type {(seconds: number) => void} */
  #advance(seconds) {
    this.#secondsLeft -= seconds;
    if (this.#secondsLeft > 0 || !(this.act || this.#queue.length)) return;
    this.act = this.#queue.shift();
    const { clip, loops } = this.act ?? { clip: this.#idle, loops: true };
    this.actor.play(clip, { loops, fade: FADE_SECONDS });
    // A clip of one frame is a pose, and is held.
    const isHeld = loops || clip.duration < 2 * FADE_SECONDS;
    const length = isHeld ? Math.max(clip.duration, LOOP_SECONDS) : clip.duration;
    this.#secondsLeft = this.act ? length - FADE_SECONDS / 2 : 0;
  }

  /** @type {(seconds: number) => void} */
  #express(seconds) {
    const { mood, actor } = this;
    if (!this.lips) mood.secondsLeft -= seconds;
    if (mood.secondsLeft <= 0) Object.assign(mood, { name: "neutral", weight: 0 });
    const ofClip = (/** @type {string} */ name) => actor.vrm.expressionManager?.getValue(name) ?? 0;
    /** @type {(name: string, goal: number, speed: number) => void} */
    const ease = (name, goal, speed) => {
      this.#weights[name] = MathUtils.damp(this.#weights[name] ?? 0, goal, speed, seconds);
    };
    // The judge's mood takes the place of the clip's. Most shape the mouth too, so they leave it room.
    const room = this.lips ? 0.7 : 1;
    for (const name of MOODS) {
      const felt = name === mood.name ? mood.weight : 0;
      ease(name, room * (mood.name === "neutral" ? ofClip(name) : felt), 7);
    }
    const spoken = this.lips?.shape();
    for (const name of SHAPES) ease(name, spoken ? (spoken[name] ?? 0) : ofClip(name), 28);
    this.#sinceBlink += seconds;
    if (this.#sinceBlink > BLINK_SECONDS && actor.face.blink)
      this.#sinceBlink = -2 - 3 * Math.random();
    // A slow frame must not step over a blink.
    const share = MathUtils.clamp(this.#sinceBlink / BLINK_SECONDS, 0, 0.8);
    const blink = Math.min(1, 1.3 * Math.sin(Math.PI * share));
    actor.face = { ...this.#weights, blink: Math.max(blink, ofClip("blink")) };
  }
}
