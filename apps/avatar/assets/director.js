// Turns a conversation into a performance: who answers, with what motion and face, and when.
import { call, find, toast } from "../page.js";
import { API, clipOf, motionOf } from "./repertoire.js";
import { settings } from "./settings.js";
import { speak } from "./voice.js";

/** @typedef {import("./cast.js").Member} Member */
/** @typedef {{ motion: string, expression: string, intensity: number, speech: string[] }} Verdict */

const RECENT_KEPT = 6;
const MILLISECONDS_BEFORE_THINKING = 1200;
/** How much of a speaker's mood the others show. */
const EMPATHY = 0.5;

export class Director {
  /** @type {string[]} The motions that were played, the latest last. */
  recent = [];
  #cast;
  #message = "";
  #turn = -1;
  #thinking = 0;
  #show = new AbortController();
  #replies = Promise.resolve();

  /** @param {import("./cast.js").Cast} cast */
  constructor(cast) {
    this.#cast = cast;
  }

  /** @returns {Member | undefined} */
  get speaker() {
    const { members } = this.#cast;
    return members[Math.max(this.#turn, 0) % members.length];
  }

  /**
   * The avatar that a message names answers it. Otherwise they take turns.
   * @type {(message: string) => void}
   */
  hear(message) {
    if (message) {
      this.hush();
      const words = message.toLowerCase().split(/[^\p{L}\p{N}]+/u);
      const { members } = this.#cast;
      const named = members.findIndex(({ name }) =>
        words.includes(name.toLowerCase().split(" ")[0]),
      );
      this.#turn = named < 0 ? this.#turn + 1 : named;
      // The rest of "Wren, wave" is the name of a motion.
      const isName = (/** @type {string} */ word) =>
        word.toLowerCase() === members[named]?.name.toLowerCase();
      this.#message = message.replace(/\p{L}+/gu, (word) => (isName(word) ? "" : word));
    }
    this.#thinking = setTimeout(() => this.play("think", true), MILLISECONDS_BEFORE_THINKING);
  }

  stopThinking() {
    clearTimeout(this.#thinking);
  }

  /**
   * Acts a reply out, after those before it.
   * @type {(reply: string) => void}
   */
  say(reply) {
    this.stopThinking();
    const [{ signal }, message] = [this.#show, this.#message];
    this.#message = "";
    this.#replies = this.#replies
      .then(() => (signal.aborted ? undefined : this.#perform(reply, message, signal)))
      .catch((problem) => toast(`The avatar could not act that out: ${problem.message}`));
  }

  hush() {
    this.stopThinking();
    this.#show.abort();
    this.#show = new AbortController();
    for (const { performer } of this.#cast.members) performer.settle();
  }

  /**
   * Queues a motion for the speaker. One that yields is cut short by the next.
   * @type {(id: string, yields?: boolean) => Promise<void>}
   */
  async play(id, yields = false) {
    const [performer, { signal }] = [this.speaker?.performer, this.#show];
    if (!yields) this.recent = [...this.recent, id].slice(-RECENT_KEPT);
    try {
      const motion = await motionOf(id);
      const clip = await clipOf(motion);
      if (!signal.aborted)
        performer?.enqueue({ name: motion.name, clip, loops: motion.loops, yields });
    } catch (problem) {
      toast(`That motion cannot be played: ${/** @type {Error} */ (problem).message}`);
    }
  }

  /** @type {(reply: string, message?: string, by?: string) => Promise<Verdict>} */
  async #judge(reply, message = "", by = "embeddings") {
    try {
      return (await call(`POST ${API}/judge`, { reply, message, recent: this.recent, by })).data;
    } catch (problem) {
      if (by !== "model") throw problem;
      toast(
        `The server picked the gesture, as the model could not: ${/** @type {Error} */ (problem).message}`,
      );
      return this.#judge(reply, message);
    }
  }

  /** @type {(reply: string, message: string, signal: AbortSignal) => Promise<void>} */
  async #perform(reply, message, signal) {
    const first = await this.#judge(reply, message, settings.by);
    const [caption, hush] = ["#caption", "#hush"].map((id) => find(document, id, HTMLElement));
    try {
      // A reply that is all code has a gesture, and no words.
      for (const [place, passage] of (first.speech.length ? first.speech : [""]).entries()) {
        const verdict = place ? await this.#judge(passage) : first;
        if (signal.aborted) break;
        caption.textContent = passage;
        hush.hidden = false;
        await this.#deliver(passage, verdict, signal);
      }
    } finally {
      caption.textContent = "";
      hush.hidden = true;
      for (const { performer } of this.#cast.members) performer.listensTo = undefined;
    }
  }

  /** @type {(passage: string, verdict: Verdict, signal: AbortSignal) => Promise<void>} */
  async #deliver(passage, { motion, expression, intensity }, signal) {
    const [speaker, { members }] = [this.speaker, this.#cast];
    if (!speaker) return;
    const weight = Math.min(0.5 + 0.7 * intensity, 1);
    // A voice can be slow to start, and the gesture belongs with the words.
    /** @type {(lips: import("./lips.js").Lips) => void} */
    const begin = (lips) => {
      this.play(motion);
      speaker.performer.lips = lips;
      for (const { performer } of members) {
        const isSpeaker = performer === speaker.performer;
        performer.listensTo = isSpeaker ? undefined : speaker.performer;
        performer.feel(expression, isSpeaker ? weight : weight * EMPATHY);
      }
    };
    // If the clip does not load, playing it says so.
    await motionOf(motion)
      .then(clipOf)
      .catch(() => {});
    if (signal.aborted) return;
    await speak(
      passage,
      { voice: speaker.role.voice, place: members.indexOf(speaker) },
      begin,
      signal,
    );
    speaker.performer.lips = undefined;
  }
}
