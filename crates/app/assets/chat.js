// A chat with an agent. A turn is drawn here as it streams, and then swapped for the server's own
// account. A page can follow it by these events on the document:
//   chat:began  a turn began, with the user's message or with none
//   chat:said   the agent has finished a stretch of text
//   chat:ended  the turn is over: "answered", "stopped" or "failed"
import { busy, explain, find, load, make, parse, pretty, renew, send, toast } from "./page.js";

/** @type {AbortController | undefined} */
let running;

/** @type {(name: string, detail: string) => boolean} */
const tell = (name, detail) => document.dispatchEvent(new CustomEvent(`chat:${name}`, { detail }));

/**
 * @param {Response} response
 * @returns {AsyncGenerator<[string, any]>}
 */
async function* eventsOf({ body }) {
  let rest = "";
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
    const events = (rest + next.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield [name, parse(data)];
    }
  }
}

/** @type {() => HTMLElement} */
const thread = () => find(document, "#thread", HTMLElement);

/**
 * What scrolls the thread: the page, unless the thread is in a panel.
 * @type {() => Element}
 */
const scroller = () =>
  getComputedStyle(thread()).overflowY === "auto" ? thread() : document.documentElement;

/** @type {(part: Element) => void} */
function show(part) {
  const view = scroller();
  const isAtEnd = view.clientHeight + view.scrollTop > view.scrollHeight - 200;
  thread().append(part);
  if (isAtEnd) view.scrollTop = view.scrollHeight;
}

/** @type {(id: string) => Promise<void>} */
async function showApproval(id) {
  if (document.getElementById(`approval-${id}`)) return;
  show(find(await load(`/dashboard/approvals/${id}`), ".approval", Element));
}

/** @type {(call: { toolName: string, toolId?: string, input: any }) => HTMLElement} */
function showCall({ toolName, toolId, input }) {
  const isSearch = toolName === "search_tools" && !toolId;
  const what = make("code", {}, isSearch ? String(input?.query) : (toolId ?? toolName));
  const summary = make(
    "summary",
    {},
    isSearch ? "Search " : "Call ",
    what,
    " ",
    make("span", { class: "badge warn" }, "running"),
  );
  const card = make("details", { class: "call" }, summary, make("pre", {}, pretty(input)));
  show(card);
  return card;
}

/** @type {(response: Response) => Promise<void>} */
async function follow(response) {
  /** @type {Map<string, HTMLElement>} */
  const calls = new Map();
  /** @type {HTMLElement | undefined} */
  let speech;
  for await (const [name, data] of eventsOf(response)) {
    if (speech && name !== "chunk" && name !== "error") tell("said", speech.textContent ?? "");
    speech = name === "chunk" ? (speech ?? make("p", { class: "written" })) : undefined;
    if (speech) {
      speech.append(data.text);
      show(speech);
    } else if (name === "start")
      history.replaceState(null, "", `?conversation=${data.conversationId}`);
    else if (name === "tool_call" && !calls.has(data.toolCallId))
      calls.set(data.toolCallId, showCall(data));
    else if (name === "tool_result") {
      const card = calls.get(data.toolCallId);
      const badge = make(
        "span",
        { class: `badge ${data.isError ? "bad" : "good"}` },
        data.isError ? "failed" : "ok",
      );
      card?.querySelector(".badge")?.replaceWith(badge);
      card?.append(make("pre", {}, pretty(data.output)));
      calls.delete(data.toolCallId);
    } else if (name === "waiting") {
      for (const card of calls.values()) find(card, ".badge", Element).textContent = "waiting";
      await showApproval(data.approval);
    } else if (name === "error") throw data;
    else if (name === "complete") return;
  }
  throw { message: "the answer was cut off" };
}

/**
 * With no message, it goes on with a conversation that waits or was stopped.
 * @param {HTMLFormElement} form
 * @param {HTMLTextAreaElement} [box]
 * @returns {Promise<void>}
 */
async function takeTurn(form, box) {
  const conversationId = new URLSearchParams(location.search).get("conversation") ?? undefined;
  const [message, stop] = [box?.value ?? "", find(form, "[data-stop]", HTMLElement)];
  running = new AbortController();
  const { signal } = running;
  const agent = document.querySelector("#setting select")?.closest("select")?.value || undefined;
  const manner = { stream: true, wait: true };
  const response = await (box
    ? send("POST /api/conversations", { ...manner, message, conversationId, agent }, signal)
    : send(`POST /api/conversations/${conversationId}/resume`, manner, signal)
  ).catch(async (problem) => {
    if (!problem.approval) throw problem;
    await showApproval(problem.approval);
    throw { message: "answer the request above, and then send your message again" };
  });
  for (const prompt of document.querySelectorAll("#thread > .empty, #thread > [data-stopped]"))
    prompt.remove();
  if (box) {
    box.value = "";
    show(make("p", { class: "from-user written" }, message));
  }
  stop.hidden = false;
  tell("began", message);
  const problem = await follow(response).catch((problem) => (signal.aborted ? undefined : problem));
  stop.hidden = true;
  tell("ended", signal.aborted ? "stopped" : problem ? "failed" : "answered");
  const { scrollTop } = scroller();
  await renew(["thread", "setting"]).catch(() => {});
  scroller().scrollTop = scrollTop;
  if (problem) show(explain(problem));
}

/** @type {(form: HTMLFormElement) => Promise<void>} */
export const submit = (form) =>
  busy(form, () => takeTurn(form, find(form, "textarea", HTMLTextAreaElement)));

/** @type {(form: HTMLFormElement) => void} */
export function start(form) {
  const resume = () => busy(form, () => takeTurn(form));
  form.addEventListener("keydown", (event) => {
    if (
      event.key !== "Enter" ||
      event.shiftKey ||
      event.isComposing ||
      !(event.target instanceof HTMLTextAreaElement)
    )
      return;
    event.preventDefault();
    if (form.ariaBusy === "true") toast("Wait for the answer, or press Stop");
    form.requestSubmit();
  });
  document.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("[data-stop]")) running?.abort();
    if (target instanceof Element && target.closest("[data-resume]")) resume();
  });
  if (document.querySelector("#thread[data-unfinished]")) resume();
}
