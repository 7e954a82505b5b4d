// The frame: tabs, the GPU and theme switches, and the view that the address names.

import { detailed, has, kernels, page } from "#data";
import { diffView } from "#diff";
import { fill, h } from "#dom";
import { findingsView } from "#findings";
import { gpuSelector } from "#gpus";
import { kernelView } from "#kernel";
import { kernelsView } from "#kernels";
import { loadsView } from "#loads";
import { sizesView } from "#sizes";

/** @type {{id: keyof Datasets, label: string, view: () => import("#dom").Child | import("#dom").Child[]}[]} */
const TABS = [
  { id: "kernels", label: "Kernels", view: kernelsView },
  { id: "findings", label: "Findings", view: findingsView },
  { id: "sizes", label: "Size", view: sizesView },
  { id: "loads", label: "Loads", view: loadsView },
  { id: "diff_changes", label: "Changes", view: diffView },
];
const tabs = TABS.filter(({ id }) => has(id));
const [nav, main] = [h("nav", { "aria-label": "Views" }), h("main", { tabindex: -1 })];

function opening() {
  if (kernels.length === 1 && detailed.size) return `kernel/${kernels[0].function_id}`;
  return page.command === "advise" ? "findings" : tabs[0].id;
}

function draw() {
  const [id, functionId] = (location.hash.slice(1) || opening()).split("/");
  const [kernel, tab] = [detailed.get(Number(functionId)), tabs.find((tab) => tab.id === id) ?? tabs[0]];
  fill(
    nav,
    tabs.map(({ id, label }) => h("a", { href: `#${id}`, "aria-current": id === tab.id && "page" }, label)),
  );
  fill(main, kernel ? kernelView(kernel) : tab.view());
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = isDark ? "light" : "dark";
}

function changeGpu() {
  // Holding the height keeps the reader's place while the charts are drawn again.
  main.style.minHeight = `${main.offsetHeight}px`;
  draw();
}

addEventListener("hashchange", () => {
  main.style.minHeight = "";
  draw();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
document.title = `${page.title} · cuxray ${page.command}`;
fill(
  document.body,
  h(
    "header",
    {},
    h("b", { class: "brand" }, "cuxray"),
    h("span", { class: "input", title: page.title }, page.title),
    nav,
    has("gpus") && gpuSelector(changeGpu),
    h("button", { class: "quiet", click: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
  ),
  main,
  h("footer", {}, `Read from the binary by cuxray ${page.version}. Nothing was run on a GPU.`),
);
draw();
