// Elements are only ever built here, from text nodes, so that no name or path can become markup.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

/**
 * A function among the attributes listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) {
    if (child instanceof Node) fragment.append(child);
    else if (child || child === 0) fragment.append(String(child));
  }
  element.replaceChildren(fragment);
}

/** @type {(() => void)[]} */
const waiting = [];

/** Puts off what needs an element's size until the view is in the document. @param {() => void} work */
export const whenLaidOut = (work) => waiting.push(work);

/** As `fill`, and then does what was put off. @param {Element} element @param {(Child | Child[])[]} children */
export function mount(element, ...children) {
  fill(element, ...children);
  for (const work of waiting.splice(0)) work();
}

/**
 * A box that is drawn again whenever its width changes.
 * @param {(width: number) => Child | Child[]} draw
 * @param {Attributes} attributes
 */
export function responsive(draw, attributes = {}) {
  const box = h("div", { class: "chart", ...attributes });
  let drawnAt = 0;
  const fit = () => {
    if (!box.isConnected) return observer.disconnect();
    if (box.clientWidth === drawnAt) return;
    drawnAt = box.clientWidth;
    fill(box, draw(drawnAt));
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  observer.observe(box);
  whenLaidOut(fit);
  return box;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function select(label, options, chosen, choose) {
  const menu = h(
    "select",
    { change: () => choose(menu.value), "aria-label": label },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return menu;
}
