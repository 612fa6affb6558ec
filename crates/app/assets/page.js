// What the other scripts share: calling the API, showing what happened, and renewing the page.

/** @typedef {{ message: string, hint?: string, detail?: string, approval?: string, runId?: string }} Problem */

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`this page has no ${selector}`);
}

/**
 * Strings among the children become text, never markup.
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Keeps every digit of a number that is too long for JavaScript.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  const { rawJSON } = /** @type {{ rawJSON?: (text: string) => unknown }} */ (JSON);
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  const revive = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context && rawJSON
      ? rawJSON(context.source)
      : value;
  return JSON.parse(text, revive);
}

/** @type {(value: unknown) => string} */
export const pretty = (value) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

/**
 * Throws a {@link Problem} unless the call succeeds.
 * @param {string} route A method and a path.
 * @param {unknown} [body] It is sent as JSON, unless it is a file.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
export async function send(route, body, signal) {
  const [method, path] = route.split(" ");
  const isFile = body instanceof Blob;
  const headers = { "content-type": isFile ? "application/octet-stream" : "application/json" };
  const text = method === "GET" || method === "DELETE" ? undefined : JSON.stringify(body);
  const response = await fetch(path, { method, headers, body: isFile ? body : text, signal }).catch(
    () => {
      throw {
        message: "the server did not answer",
        hint: "check that it is running, and try again",
      };
    },
  );
  if (response.ok) return response;
  const { error, runId } = await response.json().catch(() => ({}));
  throw { message: `the server answered ${response.status}`, ...error, runId };
}

/** @type {(route: string, body?: unknown) => Promise<any>} */
export const call = async (route, body) => parse(await (await send(route, body)).text());

/** @type {(problem: Problem) => HTMLElement} */
export function explain({ message, hint, detail, approval }) {
  const notice = make("div", { class: "notice bad", role: "alert" }, make("p", {}, message));
  if (detail) notice.append(make("pre", {}, detail));
  if (approval)
    notice.append(make("a", { href: "/dashboard/approvals" }, "Open the approval queue"));
  else if (hint) notice.append(make("p", {}, "Next: ", make("code", {}, hint)));
  return notice;
}

/**
 * Does a form's work, once at a time. A failure shows in the form, and leaves what was typed.
 * @param {HTMLFormElement} form
 * @param {() => Promise<void>} work
 * @returns {Promise<void>}
 */
export async function busy(form, work) {
  if (form.ariaBusy === "true") return;
  form.querySelector("[role=alert]")?.remove();
  form.ariaBusy = "true";
  try {
    await work();
  } catch (problem) {
    form.append(explain(/** @type {Problem} */ (problem)));
  } finally {
    form.ariaBusy = "false";
  }
}

let toastTimer = 0;

/** @type {(text: string) => void} */
export function toast(text) {
  const place = find(document, "#toast", HTMLElement);
  place.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), 3000 + 50 * text.length);
}

/** @type {(url: string, signal?: AbortSignal) => Promise<Document>} */
export async function load(url, signal) {
  const response = await fetch(url, { signal });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * The fields that can be typed in, each by its form's route, its form's hidden values and its name.
 * @param {Element} part
 * @returns {Map<string, HTMLInputElement | HTMLTextAreaElement>}
 */
function textFields(part) {
  const fields = new Map();
  for (const form of part.querySelectorAll("form[data-api]:not([aria-busy=true])")) {
    const hidden = [...form.querySelectorAll("[type=hidden]")].map((input) => input.outerHTML);
    for (const field of form.querySelectorAll("textarea, input:not([type=hidden])")) {
      const key = [form.getAttribute("data-api"), form.getAttribute("data-body"), hidden];
      fields.set(JSON.stringify([key, field.getAttribute("name")]), field);
    }
  }
  return fields;
}

/** @type {(old: Element, part: Element) => void} */
function keepDrafts(old, part) {
  const fresh = textFields(part);
  for (const [key, { value, defaultValue, type }] of textFields(old)) {
    const field = fresh.get(key);
    if (field && type !== "checkbox" && value !== defaultValue) field.value = value;
  }
}

/**
 * Swaps the elements of these ids for the server's latest.
 * @param {string[]} ids
 * @param {string} [url]
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export async function renew(ids, url = location.href, signal) {
  const fresh = await load(url, signal);
  if (!fresh.getElementById(ids[0])) return location.assign(url);
  for (const id of [...ids, "top", "sections"]) {
    const [old, part] = [document.getElementById(id), fresh.getElementById(id)];
    if (!old || !part || old.isEqualNode(part)) continue;
    const hadFocus = old.contains(document.activeElement);
    keepDrafts(old, part);
    old.replaceWith(part);
    if (hadFocus) {
      part.tabIndex = -1;
      part.focus({ preventScroll: true });
    }
  }
}
