// The size treemap: file, architecture, template, kernel.

import { rows } from "#data";
import { fill, h, responsive } from "#dom";
import { bytes, counted, fileName, kernelName, nameParts, percent } from "#format";
import { meter, panel, tiles } from "#panel";
import { table } from "#table";

/** @typedef {Datasets["sizes"]} Size */
/** @typedef {{key: string, rows: Size[], depth: number, value: number, children?: Part[]}} Part */
/** @typedef {import("d3").HierarchyRectangularNode<Part>} Tile */

const LEVELS = /** @type {const} */ (["path", "arch", "template", "name"]);
const LEVEL_NAMES = ["File", "Architecture", "Template", "Kernel"];
const [HEIGHT, TITLE_HEIGHT, MOST_TILES, HUES] = [520, 24, 80, 8];

/** @type {"file_size" | "size"} */
let measure = "file_size";

/** The parts of a part, largest first. @param {Part} part @returns {Part[]} */
function split({ rows, depth }) {
  if (depth === LEVELS.length) return [];
  const groups = d3.groups(rows, (row) => row[LEVELS[depth]]);
  const parts = groups.flatMap(([key, rows]) =>
    key === null ? [] : [{ key, rows, depth: depth + 1, value: d3.sum(rows, (row) => row[measure]) }],
  );
  return d3.sort(parts, (part) => -part.value);
}

/** As `split`, with what is too small to see gathered in one part. @param {Part} part @returns {Part[]} */
function splitForTiles(part) {
  const parts = split(part);
  const rest = parts.splice(MOST_TILES);
  if (rest.length) {
    const [rows, value] = [rest.flatMap((part) => part.rows), d3.sum(rest, (part) => part.value)];
    parts.push({ key: `[${rest.length} smaller]`, rows, depth: part.depth, value });
  }
  return parts;
}

/** @param {Part} part */
function label({ key, depth }) {
  if (key.startsWith("[")) return key;
  return depth === 1 ? fileName(key) : nameParts(key).join("");
}

/** @param {Part} shown @param {number} width @param {(...parts: Part[]) => void} zoom */
function treemap(shown, width, zoom) {
  const children = splitForTiles(shown).map((part) => ({ ...part, children: splitForTiles(part) }));
  const root = d3
    .hierarchy(/** @type {Part} */ ({ ...shown, children }))
    .sum((part) => (part.children?.length ? 0 : part.value));
  /** @param {Tile} node */
  const hasTitle = (node) => node.x1 - node.x0 > 56 && node.y1 - node.y0 > (node.children ? 2 : 1) * TITLE_HEIGHT;
  const layout = /** @type {import("d3").TreemapLayout<Part>} */ (d3.treemap())
    .size([width, HEIGHT])
    .round(true)
    .paddingInner((node) => (node.depth ? 1 : 3))
    .paddingTop((node) => (node.depth && hasTitle(node) ? TITLE_HEIGHT : 0));
  /** @param {Tile} node @param {number} index */
  const draw = (node, index) =>
    node.descendants().flatMap((tile) => {
      const { x0, y0, x1, y1, data, depth } = tile;
      if (x1 - x0 < 2 || y1 - y0 < 2) return [];
      const hue = node.data.key.startsWith("[") ? "none" : index % HUES;
      const style = `left:${x0}px; top:${y0}px; width:${x1 - x0}px; height:${y1 - y0}px; --hue: var(--hue-${hue})`;
      const title = `${data.key}\n${bytes(data.value)}`;
      const click = () => (depth === 1 ? zoom(node.data) : zoom(node.data, data));
      const attributes = {
        class: depth === 1 ? "outer" : "inner",
        style,
        title,
        "aria-label": title,
        tabindex: 1 - depth,
        click,
      };
      return h(
        "button",
        attributes,
        hasTitle(tile) && [h("b", {}, label(data)), y1 - y0 > 42 && h("span", {}, bytes(data.value))],
      );
    });
  return layout(root).children?.flatMap(draw);
}

/** @param {Part} shown @param {(part: Part) => void} zoom */
function breakdown(shown, zoom) {
  /** @param {Part} part */
  const name = (part) => {
    const text = part.depth > 2 ? kernelName(part.key) : part.key;
    return split(part).length ? h("button", { class: "link", click: () => zoom(part) }, text) : text;
  };
  /** @param {Part} part */
  const share = ({ value }) =>
    h("span", { class: "metered" }, percent((100 * value) / shown.value), meter(value / shown.value));
  return table(
    [
      { label: LEVEL_NAMES[shown.depth], kind: "wide", value: (part) => part.key, show: name },
      { label: "Size", kind: "number", value: (part) => part.value, show: (part) => bytes(part.value) },
      { label: "Share", kind: "number", value: (part) => part.value, show: share },
    ],
    split(shown),
    15,
  ).element;
}

export function sizesView() {
  const sizes = rows("sizes");
  const [crumbs, body] = [h("nav", { class: "crumbs", "aria-label": "Zoom", tabindex: -1 }), h("div")];
  /** @type {Part[]} */
  let trail = [];

  /** @param {Part[]} parts */
  function zoom(...parts) {
    trail.push(...parts.filter((part) => split(part).length));
    draw();
    crumbs.focus({ preventScroll: true });
  }

  function draw() {
    const shown = trail[trail.length - 1];
    /** @param {Part} part @param {number} index */
    const crumb = (part, index) => {
      const click = () => {
        trail = trail.slice(0, index + 1);
        zoom();
      };
      return h("button", { class: "link", click, "aria-current": part === shown }, label(part));
    };
    fill(crumbs, trail.map(crumb), h("span", { class: "note" }, bytes(shown.value)));
    fill(
      body,
      responsive((width) => treemap(shown, width, zoom), { class: "treemap", style: `height: ${HEIGHT}px` }),
      breakdown(shown, zoom),
    );
  }

  function reset() {
    const all = { key: "All files", rows: sizes, depth: 0, value: d3.sum(sizes, (row) => row[measure]) };
    const files = split(all);
    trail = files.length === 1 ? files : [all];
    draw();
  }

  const change = () => {
    measure = select.value === "size" ? "size" : "file_size";
    reset();
  };
  const option = (/** @type {string} */ value, /** @type {string} */ text) =>
    h("option", { value, selected: value === measure }, text);
  const select = h(
    "select",
    { change, "aria-label": "Measure" },
    option("file_size", "Bytes in the file"),
    option("size", "Bytes unpacked"),
  );
  reset();
  const device = sizes.filter((row) => row.arch !== "[host code]");
  const [stored, total] = [d3.sum(device, (row) => row.file_size), d3.sum(sizes, (row) => row.file_size)];
  return [
    tiles([
      {
        label: "Total",
        value: bytes(total),
        note: `${counted(new Set(sizes.map((row) => row.path)).size, "file")} with CUDA code`,
      },
      { label: "Device code", value: bytes(stored), note: `${percent((100 * stored) / (total || 1))} of the total` },
      { label: "Unpacked", value: bytes(d3.sum(device, (row) => row.size)), note: "device code, decompressed" },
    ]),
    panel(
      { title: "Size", from: ["sizes"], note: "File, architecture, template, kernel. Choose a tile to zoom in." },
      h("div", { class: "controls" }, crumbs, select),
      body,
    ),
  ];
}
