// Mouth shapes for a text that is being spoken. A browser gives no sound to measure, so they come
// from its letters, and keep step with whatever the voice reports.

export const SHAPES = ["aa", "ih", "ou", "ee", "oh"];

/** @type {Record<string, [string, number]>} A letter's shape, and how wide. Others part the lips. */
const LETTERS = {
  a: ["aa", 1],
  e: ["ee", 0.8],
  i: ["ih", 0.9],
  y: ["ih", 0.7],
  o: ["oh", 0.9],
  u: ["ou", 0.9],
  w: ["ou", 0.7],
  r: ["ou", 0.35],
  ...Object.fromEntries([..."bmpfv"].map((letter) => [letter, ["ih", 0]])),
};
const PAUSE = /[.!?,;:…。、！？]/;
const SYLLABLE = /[\p{N}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;
/** At an ordinary pace, where a letter is one beat. */
export const BEATS_A_SECOND = 16;

/** @typedef {{ index: number, start: number, shape: string, width: number, isGap: boolean }} Sound */

export class Lips {
  /** @type {Sound[]} */
  #sounds = [];
  #pace;
  /** The voice was at this beat, at that time. */
  #mark = { beat: 0, time: performance.now() };
  /** The beat to wait at, for a voice that reports each word. */
  #limit = Infinity;
  beats = 0;

  /**
   * It starts at once.
   * @param {string} text
   * @param {number} pace In beats a second.
   */
  constructor(text, pace) {
    this.#pace = pace;
    for (const { 0: letter, index } of text.matchAll(/./gsu)) {
      const base = letter.normalize("NFD")[0].toLowerCase();
      const isGap = !/[\p{L}\p{N}']/u.test(letter);
      // Nothing here can read other scripts, but their speech still opens and shuts the mouth.
      const guess = SHAPES[(letter.codePointAt(0) ?? 0) % SHAPES.length];
      const [shape, width] = LETTERS[base] ?? (/[a-z']/.test(base) ? ["ih", 0.3] : [guess, 0.8]);
      this.#sounds.push({ index, start: this.beats, shape, width: isGap ? 0 : width, isGap });
      this.beats += PAUSE.test(letter) ? 4 : SYLLABLE.test(letter) ? 3 : isGap ? 0.5 : 1;
    }
  }

  /**
   * The voice has come to the word at that place in the text.
   * @type {(index: number) => void}
   */
  reach(index) {
    const word = this.#sounds.find((sound) => sound.index >= index);
    const gap = this.#sounds.find((sound) => sound.index > index && sound.isGap);
    this.#mark = { beat: word?.start ?? this.beats, time: performance.now() };
    this.#limit = gap?.start ?? this.beats;
  }

  /** @returns {Record<string, number>} */
  shape() {
    const passed = this.#mark.beat + ((performance.now() - this.#mark.time) / 1000) * this.#pace;
    if (passed >= this.#limit) return {};
    // A voice that is slower than expected is still speaking, so the lips go round again.
    const beat = passed % this.beats;
    const sound = this.#sounds.findLast(({ start }) => start <= beat);
    return sound ? { [sound.shape]: sound.width } : {};
  }
}
