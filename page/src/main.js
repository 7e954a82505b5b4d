// The frame: tabs, the GPU and theme switches, and the view that the address names.

import { asLeft, follow, here, href } from "#address";
import { filters } from "#command";
import { detailed, has, kernels, page } from "#data";
import { diffView } from "#diff";
import { fill, h, mount } from "#dom";
import { estimatesView } from "#estimates";
import { findingsView } from "#findings";
import { chosenGpu, gpuSelector } from "#gpus";
import { hotView } from "#hot";
import { kernelView } from "#kernel";
import { kernelsView } from "#kernels";
import { loadsView } from "#loads";
import { sizesView } from "#sizes";
import { themeSwitch } from "#theme";
import { variantsView } from "#variants";

// A profile may come without its binaries.
const hasCode = kernels.length > 0 || !has("hot");

/** @type {{id: string, label: string, view: () => import("#dom").Child | import("#dom").Child[], is: boolean}[]} */
const TABS = [
  { id: "variants", label: "Variants", view: variantsView, is: page.command === "tune" },
  { id: "estimates", label: "Estimates", view: estimatesView, is: page.command === "estimate" },
  { id: "hot", label: "Hot", view: hotView, is: has("hot") },
  { id: "kernels", label: "Kernels", view: kernelsView, is: has("kernels") && hasCode && page.command !== "tune" },
  {
    id: "findings",
    label: "Findings",
    view: findingsView,
    is: has("findings") && (hasCode || page.command === "advise"),
  },
  { id: "sizes", label: "Size", view: sizesView, is: has("sizes") },
  { id: "loads", label: "Loads", view: loadsView, is: has("loads") },
  { id: "diff_changes", label: "Changes", view: diffView, is: has("diff_changes") },
];
const tabs = TABS.filter(({ is }) => is);
const [nav, main] = [h("nav", { "aria-label": "Views" }), h("main", { tabindex: -1 })];
const gpu = gpuSelector(() => draw(scrollY));

function opening() {
  const isLone = kernels.length === 1 && detailed.size > 0 && !["hot", "tune"].includes(page.command);
  if (isLone) return `kernel/${kernels[0].function_id}`;
  return page.command === "advise" ? "findings" : tabs[0].id;
}

/** @param {number} [top] */
function draw(top) {
  const [view, functionId] = here.path.split("/");
  const tab = view === "kernel" ? undefined : (tabs.find(({ id }) => id === view) ?? tabs[0]);
  const link = (/** @type {(typeof tabs)[0]} */ { id, label }) =>
    h("a", id === tab?.id ? { href: href(id), "aria-current": "page" } : { href: asLeft(id) }, label);
  fill(nav, tabs.map(link));
  gpu.value = chosenGpu()?.name ?? "";
  const [menu, height] = [main.querySelector("select:focus")?.ariaLabel, scrollY];
  mount(main, notices(), tab ? tab.view() : kernelView(functionId));
  // A menu that has the view drawn anew keeps the focus, and the reader their place.
  const same = [...main.querySelectorAll("select")].find(({ ariaLabel }) => ariaLabel === menu);
  same?.focus({ preventScroll: true });
  if (top !== undefined || same) return scrollTo(0, top ?? height);
  scrollTo(0, 0);
  // In a frame, neither of these may move the page around it.
  if (document.hasFocus()) main.focus({ preventScroll: true });
  const wanted = main.querySelector("[data-wanted]");
  if (wanted) scrollTo(0, wanted.getBoundingClientRect().top - 64);
}

/** What the command said beside its answer. */
function notices() {
  const [first, ...rest] = page.diagnostics.map(([level, message]) => `${level}: ${message}`);
  const tone = page.diagnostics.some(([level]) => level === "error") ? "warning bad" : "warning warn";
  if (!rest.length) return first && h("p", { class: tone }, first);
  const summary = h("summary", {}, `${first} (and ${rest.length} more)`);
  return h("details", { class: tone }, summary, ...rest.map((text) => h("p", {}, text)));
}

const input = `${page.title} ${filters}`.trim();
const header = h(
  "header",
  {},
  h("b", { class: "brand" }, "cuxray"),
  h("span", { class: "input", title: input }, input),
  nav,
  has("gpus") && hasCode && gpu,
  themeSwitch(),
);
const basis = has("hot") ? "Times were measured by the profiler." : "Nothing was run on a GPU.";
document.title = `${page.title} · cuxray ${page.command}`;
fill(document.body, header, main, h("footer", {}, `Read from the binary by cuxray ${page.version}. ${basis}`));
follow(opening(), draw);
