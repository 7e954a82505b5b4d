// The reader's place, as `#view?name=value`. It is kept here and copied to the browser's history,
// which a sandboxed frame may refuse.

/** @typedef {Record<string, Maybe<string | number | string[]> | undefined>} Changes */

/** @param {string} hash */
function parse(hash) {
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { path, params: new URLSearchParams(query) };
}

export let here = parse(location.hash || document.documentElement.dataset.address || "");

/** How each view was left. @type {Map<string, URLSearchParams>} */
const left = new Map();
/** @type {(top?: number) => void} */
let draw = () => {};

/** @param {string} name */
export const param = (name) => here.params.get(name);

/** @param {string} path @param {URLSearchParams | undefined} from @param {Changes} changes */
function format(path, from, changes) {
  const params = new URLSearchParams(from);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const each of [value ?? []].flat()) if (each !== "") params.append(name, String(each));
  }
  return `#${path}${params.size ? `?${params}` : ""}`;
}

/** The address of a view, for the GPU that is chosen. @param {string} path @param {Changes} params */
export const href = (path, params = {}) => format(path, undefined, { ...params, gpu: param("gpu") });

/** The address of a view as the reader left it. @param {string} path */
export const asLeft = (path) => format(path, left.get(path), { gpu: param("gpu") });

/** The present address, with some changes. @param {Changes} changes */
export const changed = (changes) => format(here.path, here.params, changes);

/** @param {"pushState" | "replaceState"} how @param {number} [top] */
function record(how, top) {
  try {
    history[how]({ top }, "", location.href.split("#")[0] + changed({}));
  } catch {
    // The page works on without Back.
  }
}

/** Notes a change that the view has drawn itself. Back passes over it. @param {Changes} changes */
export function amend(changes) {
  here = parse(changed(changes));
  record("replaceState", scrollY);
}

/** @param {string} hash */
function leaveFor(hash) {
  left.set(here.path, here.params);
  here = parse(hash);
}

/** @param {string} hash */
export function go(hash) {
  amend({});
  leaveFor(hash);
  record("pushState");
  draw();
}

/**
 * Draws the view now, and whenever the address changes.
 * @param {string} opening The view for an address that names none.
 * @param {(top?: number) => void} drawView Takes how far down the reader was, if they have been there.
 */
export function follow(opening, drawView) {
  draw = (top) => {
    here.path ||= opening;
    drawView(top);
  };
  try {
    history.scrollRestoration = "manual";
  } catch {
    // As in `record`.
  }
  addEventListener("popstate", ({ state }) => {
    leaveFor(location.hash);
    draw(state?.top);
  });
  addEventListener("scrollend", () => amend({}));
  // In a frame without an address of its own, a link would load the page around it.
  document.addEventListener("click", (event) => {
    const hash = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
    if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(hash);
  });
  draw(savedTop());
}

/** @returns {number | undefined} */
function savedTop() {
  try {
    return history.state?.top;
  } catch {
    return undefined;
  }
}
