// Speaks with the browser's voices. Where there is none, or it fails, the words are mouthed.
import { BEATS_A_SECOND, Lips } from "./lips.js";

const SILENT = "none";
const SECONDS_TO_START = 4;
/** Avatars that share the device's own voice differ by these. */
const PITCHES = [1.1, 0.8, 1.3, 0.95];

/** @type {SpeechSynthesis | undefined} */
const synthesis = globalThis.speechSynthesis;
/** @type {Map<string, number>} How fast each voice has turned out to be. */
const paces = new Map();

// A browser lists them late, and on Linux by the ten thousand.
let installed = synthesis?.getVoices() ?? [];
synthesis?.addEventListener("voiceschanged", () => {
  installed = synthesis.getVoices();
});

/**
 * Never an online voice, which would send each reply to its maker.
 * @type {() => SpeechSynthesisVoice | undefined}
 */
function ownVoice() {
  const [language, local] = [navigator.language, installed.filter((it) => it.localService)];
  const suited = local.filter(({ lang }) => lang.slice(0, 2) === language.slice(0, 2));
  const exact = suited.find(({ lang }) => lang.toLowerCase() === language.toLowerCase());
  return suited.find((voice) => voice.default) ?? exact ?? suited[0] ?? local[0];
}

/** @type {() => import("./typeahead.js").Choice[]} */
export function voices() {
  const own = ownVoice()?.name ?? "This browser has no voice of its own, so the words are mouthed";
  return [
    { id: "", name: "This device's own", about: own },
    { id: SILENT, name: "Silent", about: "The words are mouthed" },
    ...installed.map(({ voiceURI, name, lang, localService }) => ({
      id: voiceURI,
      name,
      about: `${lang}, ${localService ? "on this device" : "online: replies are sent to its maker"}`,
    })),
  ];
}

/**
 * Safari speaks only if a page has once spoken in answer to a touch or a key. No other browser may
 * be given this empty utterance: Chromium on Linux says nothing more after one.
 */
export function unlock() {
  const voice = navigator.vendor.startsWith("Apple") && ownVoice();
  if (voice) synthesis?.speak(Object.assign(new SpeechSynthesisUtterance(""), { voice }));
}

/**
 * Resolves to whether the voice spoke.
 * @param {SpeechSynthesisUtterance} utterance
 * @param {(lips: Lips) => void} move
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
async function utter(utterance, move, signal) {
  const name = utterance.voice?.voiceURI ?? "";
  const pace = paces.get(name) ?? BEATS_A_SECOND;
  const { promise, resolve } = Promise.withResolvers();
  /** @type {Lips | undefined} */
  let lips;
  let startedAt = 0;
  const giveUp = () => {
    synthesis?.cancel();
    resolve(undefined);
  };
  let timer = setTimeout(giveUp, SECONDS_TO_START * 1000);
  utterance.onstart = () => {
    [lips, startedAt] = [new Lips(utterance.text, pace), performance.now()];
    move(lips);
    // Some voices never say that they have ended.
    clearTimeout(timer);
    timer = setTimeout(giveUp, (SECONDS_TO_START + (3 * lips.beats) / pace) * 1000);
  };
  utterance.onboundary = (event) => event.name === "word" && lips?.reach(event.charIndex);
  utterance.onerror = resolve;
  utterance.onend = () => {
    const measured = ((lips?.beats ?? 0) * 1000) / (performance.now() - startedAt);
    if (measured > pace / 2 && measured < pace * 2) paces.set(name, (pace + measured) / 2);
    resolve(undefined);
  };
  signal.addEventListener("abort", giveUp);
  synthesis?.speak(utterance);
  await promise;
  clearTimeout(timer);
  signal.removeEventListener("abort", giveUp);
  utterance.onstart = null;
  return lips !== undefined;
}

/**
 * Resolves when it has been said. `move` gets the lips, once they start.
 * @param {string} passage
 * @param {{ voice: string, place: number }} speaker The id of a voice, and a place in the cast.
 * @param {(lips: Lips) => void} move
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export async function speak(passage, { voice: id, place }, move, signal) {
  const text = passage.replace(/\p{Extended_Pictographic}|\u{fe0f}|\u{200d}/gu, "").trim();
  const chosen = installed.find(({ voiceURI }) => id && voiceURI === id);
  const voice = id === SILENT ? undefined : (chosen ?? ownVoice());
  if (voice && text) {
    const manner = { voice, lang: voice.lang, pitch: chosen ? 1 : PITCHES[place] };
    const utterance = Object.assign(new SpeechSynthesisUtterance(text), manner);
    if ((await utter(utterance, move, signal)) || signal.aborted) return;
  }
  const lips = new Lips(text, BEATS_A_SECOND);
  move(lips);
  await new Promise((resolve) => {
    setTimeout(resolve, (lips.beats / BEATS_A_SECOND) * 1000);
    signal.addEventListener("abort", resolve);
  });
}
