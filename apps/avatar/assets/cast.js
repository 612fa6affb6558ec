// Who is on the stage, and the fields that choose them.
import { find, make, toast } from "../page.js";
import { Performer } from "./performer.js";
import { clipOf, motionOf, repertoire } from "./repertoire.js";
import { remember, settings } from "./settings.js";
import { typeahead } from "./typeahead.js";
import { voices } from "./voice.js";

/** @typedef {import("./settings.js").Role} Role */
/** @typedef {{ role: Role, id: string, name: string, performer: Performer }} Member */

const MOST = 4;
const IDLE = "idle-breathe";

/**
 * One that is gone gives way to the default.
 * @type {(role: Role) => import("./repertoire.js").Character}
 */
const characterOf = ({ character }) =>
  repertoire.characters.find(({ id }) => id === character) ?? repertoire.characters[0];

export class Cast {
  /** @type {Member[]} From left to right. */
  members = [];
  #stage;
  #loading = Promise.resolve();

  /** @param {import("../stage.js").Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    find(document, "#join", HTMLElement).addEventListener("click", () => {
      const taken = settings.cast.map(characterOf);
      const free = repertoire.characters.find((character) => !taken.includes(character));
      settings.cast.push({ character: free?.id ?? "", voice: "" });
      this.update();
    });
  }

  /**
   * Makes the fields and the stage match the settings.
   * @type {() => Promise<void>}
   */
  update() {
    const cards = settings.cast.map((role, place) => this.#card(role, place));
    find(document, "#cast", HTMLElement).replaceChildren(...cards);
    find(document, "#join", HTMLElement).hidden = settings.cast.length >= MOST;
    return this.#restage();
  }

  /** @type {() => Promise<void>} */
  #restage() {
    remember();
    const restage = async () => {
      this.members = await Promise.all(settings.cast.map((role) => this.#member(role)));
      this.#stage.show(this.members.map(({ performer }) => performer.actor));
    };
    this.#loading = this.#loading.then(restage).catch((problem) => toast(problem.message));
    return this.#loading;
  }

  /** @type {(role: Role) => Promise<Member>} */
  async #member(role) {
    const character = characterOf(role);
    const { id, name, url } = character;
    const present = this.members.find((member) => member.role === role && member.id === id);
    if (present) return present;
    try {
      const [actor, idle] = await Promise.all([this.#stage.load(url), motionOf(IDLE).then(clipOf)]);
      return { role, id, name, performer: new Performer(actor, idle) };
    } catch (problem) {
      const message = `${name} cannot be shown: ${/** @type {Error} */ (problem).message}`;
      if (!character.isUpload) throw { message };
      toast(message);
      role.character = "";
      this.update();
      return this.#member(role);
    }
  }

  /** @type {(role: Role, place: number) => HTMLElement} */
  #card(role, place) {
    const suffix = settings.cast.length > 1 ? ` ${place + 1}` : "";
    const character = typeahead(`Character${suffix}`, {
      choices: () => repertoire.characters,
      current: () => characterOf(role).name,
      choose: ({ id }) => {
        role.character = id;
        this.#restage();
      },
    });
    const voice = typeahead(`Voice${suffix}`, {
      choices: voices,
      // A browser may list its voices late. Most have their names for ids.
      current: () => voices().find(({ id }) => id === role.voice)?.name ?? role.voice,
      choose: ({ id }) => {
        role.voice = id;
        remember();
      },
    });
    const leave = make("button", { type: "button" }, `Remove avatar${suffix}`);
    leave.addEventListener("click", () => {
      settings.cast.splice(place, 1);
      this.update();
    });
    const removal = suffix ? [make("div", {}, leave)] : [];
    return make("div", { class: "card tight" }, character, voice, ...removal);
  }
}
