// What each GPU does with each file's kernels.

import { amend, param } from "#address";
import { filters } from "#command";
import { rows } from "#data";
import { fill, h } from "#dom";
import { count, counted, words } from "#format";
import { chosenGpu, gpus } from "#gpus";
import { fileLabel, shortPath } from "#names";
import { badge, empty, kernelLink, legend, noKernels, panel } from "#panel";
import { table, tableRow } from "#table";

/** @typedef {Datasets["loads"]} Load */

const FILES_AT_FIRST = 50;

/** From best to worst. @type {Record<string, string>} */
const TONES = {
  native: "good",
  jit: "warn",
  not_guaranteed: "doubt",
  unknown: "doubt",
  stub: "hollow",
  cannot_launch: "bad",
  missing: "bad",
};
const gravity = (/** @type {string} */ status) => Object.keys(TONES).indexOf(status);
const productsOf = (/** @type {string} */ device) =>
  gpus.filter(({ arch, name }) => arch === device && name !== arch).map(({ name }) => name);

/** The kernels with each status, the best first. @param {Load[]} loads */
const tally = (loads) =>
  d3.sort(
    d3.rollup(
      loads,
      (alike) => d3.sum(alike, (load) => load.kernels),
      (load) => load.status,
    ),
    ([status]) => gravity(status),
  );

/** One status in a word, and several by the share of the best, which is never rounded to all or none. @param {[string, number][]} counts */
function verdict(counts) {
  const [[best, kernels]] = counts;
  const word = words(best).replace("not guaranteed", "unsure");
  const share = Math.floor((100 * kernels) / d3.sum(counts, ([, kernels]) => kernels));
  return counts.length === 1 ? word : `${share || "<1"}% ${word}`;
}

/** The kernels of one file on one GPU, the gravest first. @param {Load[]} ofFile @param {string} device */
function kernelsPanel(ofFile, device) {
  const onDevice = ofFile.filter((load) => load.device === device);
  const outcomes = new Map(onDevice.map((load) => [load.group_id, load]));
  const kernels = ofFile.flatMap(({ name, group_id }) => {
    const outcome = outcomes.get(group_id);
    return name !== null && outcome ? { ...outcome, name } : [];
  });
  const listing = table(
    [
      { label: "Status", value: (k) => -gravity(k.status), show: (k) => badge(words(k.status), TONES[k.status]) },
      {
        label: "Kernel",
        kind: "wide",
        value: (k) => k.name,
        show: (k) => [
          kernelLink({ name: k.name, path: k.path, arch: k.image_arch }),
          h("p", { class: "note" }, k.reason),
        ],
      },
    ],
    d3.sort(kernels, (kernel) => -gravity(kernel.status)),
    { pageRows: 20, search: { hint: "Search names and statuses", text: (k) => `${k.name} ${words(k.status)}` } },
  );
  const counts = tally(onDevice).map(([status, kernels]) => `${count(kernels)} ${words(status)}`);
  const where = `${shortPath(ofFile[0].path)} on ${[device, ...productsOf(device)].join(", ")}`;
  return panel({ title: "Kernels of the file", from: ["loads"], note: `${where}: ${counts.join(", ")}.` }, listing);
}

/** @param {string} device */
function heading(device) {
  const products = productsOf(device);
  const attributes = { scope: "col", class: device === chosenGpu()?.arch && "chosen", title: products.join(", ") };
  const [first = gpus.find(({ arch }) => arch === device)?.generation ?? "", ...others] = products;
  // The largest, and a GeForce if there is one, or else one of another series.
  const second =
    others.find((name) => /^RTX \d0[5-9]0/.test(name)) ??
    others.find((name) => name[0] !== first[0] || name[1] !== first[1]);
  const names = second ? [first, second] : [first];
  return h("th", attributes, ...names.map((name) => h("b", {}, name)), h("small", {}, device));
}

export function loadsView() {
  const loads = rows("loads");
  const head = { title: "What loads where", from: /** @type {(keyof Datasets)[]} */ (["loads"]) };
  if (!loads.length) return panel(head, filters ? noKernels() : empty("The input has no image that a GPU loads."));
  const devices = [...new Set(loads.map((load) => load.device))];
  const files = d3.group(loads, (load) => load.path);
  const detail = h("div");

  function showChosen() {
    const [path, device] = [param("file") ?? "", param("device") ?? ""];
    const ofFile = devices.includes(device) && files.get(path);
    for (const button of matrix.querySelectorAll("button")) {
      button.ariaPressed = String(button.dataset.path === path && button.dataset.device === device);
    }
    fill(detail, ofFile && kernelsPanel(ofFile, device));
  }

  /** @param {string} path @param {string} device @param {Load[]} outcomes */
  function cell(path, device, outcomes = []) {
    if (!outcomes.length) return h("td");
    const counts = tally(outcomes);
    const click = () => {
      amend({ file: path, device, rows: null });
      showChosen();
      detail.querySelector("header")?.scrollIntoView({ block: "nearest" });
    };
    const parts = counts.map(([status, kernels]) => h("i", { class: TONES[status], style: `flex: ${kernels}` }));
    const title = counts.map(([status, kernels]) => `${count(kernels)} ${words(status)}`).join(", ");
    const label = `${shortPath(path)} on ${device}: ${title}`;
    const attributes = { click, title, "aria-label": label, "data-path": path, "data-device": device };
    const button = h("button", attributes, h("span", { class: "stack" }, parts), verdict(counts));
    return h("td", { class: device === chosenGpu()?.arch && "chosen" }, button);
  }

  /** @param {[string, Load[]]} file */
  const line = ([path, outcomes]) => {
    const byDevice = d3.group(outcomes, (load) => load.device);
    const kernels = d3.sum(byDevice.get(devices[0]) ?? [], (load) => load.kernels);
    return tableRow(
      h("th", { scope: "row" }, fileLabel(path), h("small", {}, counted(kernels, "kernel"))),
      devices.map((device) => cell(path, device, byDevice.get(device))),
    );
  };
  const body = h("tbody");
  /** @param {number} limit */
  const showFiles = (limit) => {
    body.append(...[...files].slice(body.childElementCount, limit).map(line));
    more.hidden = body.childElementCount === files.size;
    fill(more, `Show more (${count(files.size - body.childElementCount)} left)`);
  };
  const showMore = () => {
    showFiles(body.childElementCount + 4 * FILES_AT_FIRST);
    amend({ files: body.childElementCount });
  };
  const more = h("button", { class: "more", click: showMore });
  showFiles(Math.max(FILES_AT_FIRST, Number(param("files")) || 0));
  const headings = h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "File"), devices.map(heading)));
  const matrix = h("table", { class: "matrix" }, headings, body);
  const statuses = Object.keys(TONES).filter((status) => loads.some((load) => load.status === status));
  const key = legend(statuses.map((status) => [TONES[status], words(status)]));
  showChosen();
  return [
    panel(
      { ...head, note: "Choose a cell to see its kernels, and why.", tools: key },
      h("div", { class: "scrolls" }, matrix),
      more,
    ),
    detail,
  ];
}
