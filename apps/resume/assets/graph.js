// The jobs graph. Moving and zooming change one attribute, so its speed does not depend on the jobs.
import { call, explain, find, make } from "../page.js";
import { grow } from "./tree.js";

/** @typedef {import("./tree.js").Branch} Branch */

const LABELLED = 6;
const ZOOM_STEP = 1.25;

/** @type {(tag: string, attributes: Record<string, string | number>) => SVGElement} */
function draw(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/** @type {(branch: Branch) => string} */
const edge = ({ parent, x, y }) => (parent ? `M${parent.x} ${parent.y}L${x} ${y}` : "");
/** @type {(job: {id: string}) => string} */
const pathOf = ({ id }) => `/apps/resume/-/jobs/${id}`;

class Graph {
  /** @type {Map<Branch, SVGElement>} */
  #dots = new Map();
  /** @type {Branch[]} */
  #branches = [];
  /** @type {Branch | undefined} */
  #chosen;
  #trail = draw("path", { class: "chosen" });
  #labels = draw("g", {});
  /** The centre, and the distance from it to the nearer edge. */
  #view = { x: 0, y: 0, reach: 1 };
  #svg;

  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.#svg = svg;
    svg.addEventListener("keydown", (event) => this.#press(event));
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(event.deltaY / 500));
    });
    svg.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (buttons !== 1) return;
      const { x, y } = this.#view;
      this.#look({ x: x - movementX * this.#pixel(), y: y - movementY * this.#pixel() });
    });
  }

  /** @param {Branch[]} branches */
  show(branches) {
    const reach = 1.15 * Math.max(120, ...branches.map(({ x, y }) => Math.hypot(x, y)));
    this.#branches = branches;
    this.#dots = new Map(branches.map((branch) => [branch, this.#dot(branch, reach)]));
    const edges = draw("path", { d: branches.map(edge).join("") });
    this.#svg.replaceChildren(edges, this.#trail, ...this.#dots.values(), this.#labels);
    this.#look({ x: 0, y: 0, reach });
    this.#choose(branches.find(({ job }) => job === this.#chosen?.job) ?? branches[0]);
  }

  /** @param {Branch} branch @param {number} reach */
  #dot(branch, reach) {
    const { job, parent, x, y } = branch;
    const r = Math.max(7, reach / 130) * (job ? 1 : 2);
    const dot = draw("circle", { cx: x, cy: y, r, class: job ? "job" : "root" });
    Object.assign(dot.dataset, { id: job?.id ?? "", parent: parent?.job?.id ?? "" });
    if (job && job.heat !== null) {
      dot.classList.add("paid");
      dot.style.setProperty("--heat", `${Math.round(100 * job.heat)}%`);
    }
    dot.addEventListener("click", () => this.#choose(branch));
    return dot;
  }

  #pixel() {
    return (2 * this.#view.reach) / Math.min(this.#svg.clientWidth, this.#svg.clientHeight);
  }

  /** @param {{x?: number, y?: number, reach?: number}} change */
  #look(change) {
    const { x, y, reach } = Object.assign(this.#view, change);
    this.#svg.setAttribute("viewBox", `${x - reach} ${y - reach} ${2 * reach} ${2 * reach}`);
    if (change.reach) this.#labels.setAttribute("font-size", `${12 * this.#pixel()}`);
  }

  /** @param {number} factor */
  #zoom(factor) {
    this.#look({ reach: Math.min(20_000, Math.max(60, this.#view.reach * factor)) });
  }

  /** @param {Branch} branch */
  #choose(branch) {
    if (this.#chosen) this.#dots.get(this.#chosen)?.classList.remove("chosen");
    this.#dots.get(branch)?.classList.add("chosen");
    this.#chosen = branch;
    let trail = "";
    for (let step = branch; step.parent; step = step.parent) trail += edge(step);
    this.#trail.setAttribute("d", trail);
    const named = branch.job ? [branch] : this.#branches.slice(0, LABELLED + 1);
    this.#labels.replaceChildren(
      ...named.map(({ job, x, y }) => {
        const label = draw("text", { x, y, dy: "-1.1em" });
        label.textContent = job ? job.title.replace(/(?<=^.{28}).+/s, "…") : "";
        return label;
      }),
    );
    const { x, y, reach } = this.#view;
    if (Math.max(Math.abs(branch.x - x), Math.abs(branch.y - y)) > 0.9 * reach)
      this.#look({ x: branch.x, y: branch.y });
    this.#describe(branch);
  }

  /** @param {Branch} branch */
  #describe({ job }) {
    const parts = job
      ? [
          make("h2", {}, make("a", { href: pathOf(job) }, job.title)),
          make("small", {}, job.about),
          ...job.reasons.map((reason) => make("p", {}, reason)),
          job.gaps.length ? make("p", { class: "muted" }, `Gaps: ${job.gaps.join(", ")}`) : "",
        ]
      : [make("h2", {}, "This resume"), make("p", {}, `${this.#branches.length - 1} jobs shown`)];
    find(document, "#graph-detail", HTMLElement).replaceChildren(...parts);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const chosen = this.#chosen;
    if (!chosen || event.altKey || event.ctrlKey || event.metaKey) return;
    /** @type {(step: number) => void} */
    const goRound = (step) => {
      const ring = this.#branches.filter(({ depth }) => depth === chosen.depth);
      ring.sort((left, right) => left.from - right.from);
      this.#choose(ring[(ring.indexOf(chosen) + step + ring.length) % ring.length]);
    };
    /** @type {Record<string, (() => unknown) | undefined>} */
    const actions = {
      ArrowUp: () => this.#choose(chosen.parent ?? chosen),
      ArrowDown: () => this.#choose(chosen.children[0] ?? chosen),
      ArrowLeft: () => goRound(-1),
      ArrowRight: () => goRound(1),
      Enter: () => chosen.job && location.assign(pathOf(chosen.job)),
      "+": () => this.#zoom(1 / ZOOM_STEP),
      "-": () => this.#zoom(ZOOM_STEP),
    };
    if (actions[event.key]) event.preventDefault();
    actions[event.key]?.();
  }
}

/** @param {SVGSVGElement} svg */
export async function start(svg) {
  const answer = await call(`GET ${svg.dataset.source}`).catch((problem) => {
    svg.replaceWith(explain(problem));
  });
  if (!answer) return;
  const { nodes, least, cap, currency } = answer;
  const [graph, remote] = [new Graph(svg), find(document, "[name=remote]", HTMLInputElement)];
  const show = () => graph.show(grow(nodes, (job) => job.isRemote || !remote.checked));
  remote.addEventListener("change", show);
  show();
  if (cap === 0) return;
  find(document, "#graph-legend", HTMLElement).append(
    least.toLocaleString(),
    make("span", { class: "heat-scale" }),
    `${cap.toLocaleString()} ${currency} a year, or more`,
  );
}
