// Records a pronunciation, or takes a file, and sends it to the curators.
import { busy, find, toast } from "../page.js";

const LONGEST_MILLISECONDS = 60_000;

/** @type {MediaRecorder | undefined} */
let recorder;
/** @type {Blob | undefined} */
let sound;

/** @type {(form: HTMLFormElement, chosen: Blob | undefined) => void} */
function choose(form, chosen) {
  const player = find(form, "audio", HTMLAudioElement);
  URL.revokeObjectURL(player.src);
  sound = chosen;
  player.hidden = !chosen;
  if (chosen) player.src = URL.createObjectURL(chosen);
}

/** @type {(form: HTMLFormElement, button: Element) => Promise<void>} */
async function record(form, button) {
  const stream = await navigator.mediaDevices?.getUserMedia({ audio: true }).catch(() => {});
  if (!stream)
    throw {
      message: "the microphone cannot be used",
      hint: "allow it for this site, which must be on HTTPS, or choose a file",
    };
  const own = new MediaRecorder(stream);
  const timer = setTimeout(() => own.stop(), LONGEST_MILLISECONDS);
  own.addEventListener("dataavailable", ({ data }) => choose(form, data));
  own.addEventListener("stop", () => {
    clearTimeout(timer);
    for (const track of stream.getTracks()) track.stop();
    button.textContent = "Record again";
  });
  own.start();
  recorder = own;
  button.textContent = "Stop";
}

/** @type {(form: HTMLFormElement) => Promise<void>} */
async function upload(form) {
  if (recorder?.state === "recording") throw { message: "stop the recording first" };
  if (!sound) throw { message: "record the word, or choose a file" };
  const url = new URL(form.dataset.record ?? "", location.href);
  for (const [name, value] of new FormData(form)) url.searchParams.set(name, String(value));
  const response = await fetch(url, { method: "POST", body: sound });
  if (!response.ok) throw (await response.json()).error;
  choose(form, undefined);
  form.reset();
  toast("Thank you. A curator will listen to it.");
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement && "microphone" in target.dataset)) return;
  const { form } = target;
  if (recorder?.state === "recording") recorder.stop();
  else if (form) busy(form, () => record(form, target));
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.files && target.form?.dataset.record)
    choose(target.form, target.files[0]);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.dataset.record)) return;
  event.preventDefault();
  busy(form, () => upload(form));
});
