// The page: its panel, and the wiring between the chat and the stage.
import { explain, find } from "../page.js";
import { remember, settings } from "./settings.js";
import { typeahead } from "./typeahead.js";
import { unlock } from "./voice.js";

/** @type {(id: string) => HTMLElement} */
const part = (id) => find(document, `#${id}`, HTMLElement);
/** @type {(name: string) => HTMLSelectElement | null} */
const select = (name) => document.querySelector(`#avatar select[name=${name}]`);

/** @type {(name?: string) => void} */
function openPane(name) {
  for (const tab of document.querySelectorAll("[data-tab]"))
    tab.ariaPressed = String(tab.getAttribute("data-tab") === name);
  for (const pane of document.querySelectorAll("[data-pane]"))
    pane.toggleAttribute("hidden", pane.getAttribute("data-pane") !== name);
}

/** @type {(changes?: Partial<typeof settings>) => void} */
function arrange(changes) {
  remember(changes);
  const { side, isCollapsed } = settings;
  part("avatar").dataset.side = side;
  part("avatar").toggleAttribute("data-collapsed", isCollapsed);
  part("collapse").textContent = isCollapsed ? "Show the chat" : "Hide the chat";
  part("collapse").ariaExpanded = String(!isCollapsed);
  if (isCollapsed) openPane("chat");
  part("thread").scrollTop = part("thread").scrollHeight;
}

function startPanel() {
  part("collapse").addEventListener("click", () => arrange({ isCollapsed: !settings.isCollapsed }));
  part("swap").addEventListener("click", () =>
    arrange({ side: settings.side === "left" ? "right" : "left" }),
  );
  part("panel").addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.tab) openPane(target.dataset.tab);
  });
  for (const name of /** @type {const} */ (["agent", "view", "by"])) {
    const field = select(name);
    const isOffered = [...(field?.options ?? [])].some(({ value }) => value === settings[name]);
    if (field && isOffered && !new URLSearchParams(location.search).has(name))
      field.value = settings[name];
    field?.addEventListener("change", () => remember({ [name]: field.value }));
  }
  part("panel").addEventListener("submit", unlock, { once: true });
  arrange();
}

/** The libraries are loaded here, so that the chat works without them, or without WebGL. */
async function startStage() {
  const [{ Stage }, { Cast }, { Director }, { preload, refresh, repertoire }, uploads] =
    await Promise.all([
      import("../stage.js"),
      import("./cast.js"),
      import("./director.js"),
      import("./repertoire.js"),
      import("./uploads.js"),
    ]);
  await refresh();
  const stage = new Stage(find(document, "canvas", HTMLCanvasElement));
  const cast = new Cast(stage);
  const director = new Director(cast);

  const frame = () => stage.frame(/** @type {"half"} */ (select("view")?.value));
  select("view")?.addEventListener("change", frame);
  frame();
  stage.onFrame = (seconds) => {
    for (const { performer } of cast.members) performer.update(seconds, stage.camera);
    const { name, performer } = director.speaker ?? {};
    const mood = performer?.mood.name.replace("neutral", "");
    const doing = [name, performer?.act?.name, mood].filter(Boolean).join(" · ");
    if (doing && part("doing").textContent !== doing) part("doing").textContent = doing;
  };
  part("motion").append(
    typeahead("Play a motion", {
      choices: () => repertoire.motions,
      current: () => "",
      choose: ({ id }) => director.play(id, true),
    }),
  );
  uploads.start((id) => {
    if (id && repertoire.characters.some((character) => character.id === id))
      settings.cast[0].character = id;
    else if (id) director.play(id, true);
    cast.update();
  });
  part("hush").addEventListener("click", () => director.hush());
  addEventListener("pagehide", () => director.hush());
  await cast.update();
  if (!cast.members.length) throw new Error("its files did not load");
  preload();
  return { stage, cast, director };
}

startPanel();

/** Resolves when the first avatar stands on the stage. */
export const started = startStage().catch((problem) => {
  part("doing").textContent = "";
  const message = `The avatar cannot be shown, but the chat works: ${problem.message}`;
  part("trouble").append(explain({ message }));
});

/** @type {(name: string, follow: (director: import("./director.js").Director, detail: string) => void) => void} */
const on = (name, follow) =>
  document.addEventListener(`chat:${name}`, async (event) => {
    const director = (await started)?.director;
    if (director) follow(director, /** @type {CustomEvent<string>} */ (event).detail);
  });
on("began", (director, message) => director.hear(message));
on("said", (director, reply) => director.say(reply));
on("ended", (director, how) => (how === "answered" ? director.stopThinking() : director.hush()));
