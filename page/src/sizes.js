// The size treemap, by architecture, template or file first.

import { changed, go, here, param } from "#address";
import { filters } from "#command";
import { page, rows } from "#data";
import { h, responsive, select } from "#dom";
import { bytes, counted, percent } from "#format";
import { kernelName, nameParts, shortName, shortPath } from "#names";
import { kernelHref, metered, panel, tiles } from "#panel";
import { table } from "#table";

/** @typedef {Datasets["sizes"]} Size */
/** @typedef {"path" | "arch" | "template" | "name"} Level */
/** @typedef {{key: string, level?: Level, rows: Size[], below: Level[], value: number, children?: Part[]}} Part */
/** @typedef {import("d3").HierarchyRectangularNode<Part>} Tile */

/** @type {Record<string, Level[]>} */
const GROUPINGS = {
  arch: ["arch", "template", "name"],
  template: ["template", "name"],
  file: ["path", "arch", "template", "name"],
};
const LEVEL_NAMES = { path: "File", arch: "Architecture", template: "Template", name: "Kernel" };
const [HEIGHT, TITLE_HEIGHT, MOST_TILES, HUES] = [520, 24, 80, 8];

const measure = () => (param("measure") === "size" ? "size" : "file_size");
const grouping = () => Object.keys(GROUPINGS).find((name) => name === param("by")) ?? "arch";
const isOwned = (/** @type {Part} */ part) => !part.key.startsWith("[");

/** The parts of a part, largest first. What no function owns comes last, and is told apart by its file. @param {Part} part @returns {Part[]} */
function split({ key, rows, below }) {
  const isSpread = () => new Set(rows.map((row) => row.path)).size > 1;
  const at = below.findIndex((level) => rows.some((row) => row[level] !== null && row[level] !== key));
  if (at < 0 && !(rows[0]?.name === null && isSpread())) return [];
  const [level, ...rest] = at < 0 ? /** @type {Level[]} */ (["path"]) : below.slice(at);
  const by = measure();
  const parts = d3
    .groups(rows, (row) => row[level] ?? row.template)
    .map(([key, rows]) => ({ key, level, rows, below: rest, value: d3.sum(rows, (row) => row[by]) }));
  return d3
    .sort(
      parts,
      (part) => !isOwned(part),
      (part) => -part.value,
    )
    .filter((part) => part.value > 0);
}

/** As `split`, with what is too small to see gathered in one part. @param {Part} part @returns {Part[]} */
function splitForTiles(part) {
  const all = split(part);
  const least = d3.sort(all, (part) => -part.value)[MOST_TILES]?.value ?? 0;
  const [parts, rest] = [all.filter(({ value }) => value > least), all.filter(({ value }) => value <= least)];
  if (!parts.length) parts.push(...rest.splice(0, MOST_TILES));
  if (rest.length) {
    const [rows, value] = [rest.flatMap((part) => part.rows), d3.sum(rest, (part) => part.value)];
    parts.push({ key: `[${rest.length} more]`, rows, below: part.below.length ? part.below : ["path"], value });
  }
  return parts;
}

/** @param {Part} part */
function label(part) {
  if (!isOwned(part)) return part.key;
  return part.level === "path" ? shortPath(part.key) : shortName(part.key);
}

/** The address that shows the last of these parts: a function's page, or a closer look. @param {Part[]} trail */
function addressOf(trail) {
  const { rows } = trail[trail.length - 1];
  const [{ name, arch, path }] = rows;
  if (name === null || rows.some((row) => row.name !== name)) {
    return changed({ in: trail.slice(1).map(({ key }) => key), sort: null, rows: null, q: null });
  }
  const [isOneArch, isOneFile] = [rows.every((row) => row.arch === arch), rows.every((row) => row.path === path)];
  return kernelHref({ name, ...(isOneArch && { arch }), ...(isOneFile && { path }) });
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
      const hue = isOwned(node.data) ? index % HUES : "none";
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
        hasTitle(tile) && [
          h(
            "b",
            {},
            (node.data.level === "template" && data.level === "name" && nameParts(data.key)[1]) || label(data),
          ),
          y1 - y0 > 42 && h("span", {}, bytes(data.value)),
        ],
      );
    });
  return layout(root).children?.flatMap(draw);
}

/** @param {Part} shown @param {Part[]} parts @param {(part: Part) => void} zoom */
function breakdown(shown, parts, zoom) {
  const level = parts[0].level ?? "name";
  /** @param {Part} part */
  const name = (part) => {
    const text = isOwned(part) && ["template", "name"].includes(level) ? kernelName(part.key) : label(part);
    return h("button", { class: "link", click: () => zoom(part) }, text);
  };
  /** @param {Part} part */
  const share = ({ value }) => metered(percent((100 * value) / shown.value), value / shown.value);
  return table(
    [
      { label: LEVEL_NAMES[level], kind: "wide", value: (part) => part.key, show: name },
      { label: "Size", kind: "number", value: (part) => part.value, show: (part) => bytes(part.value) },
      { label: "Share", kind: "number", value: (part) => part.value, show: share },
    ],
    parts,
    { pageRows: 15, search: parts.length > 15 ? { hint: "Search names", text: (part) => part.key } : undefined },
  );
}

/** From all the inputs to the part that the address names. @param {Size[]} sizes */
function trailThrough(sizes) {
  const value = d3.sum(sizes, (row) => row[measure()]);
  /** @type {Part[]} */
  const trail = [{ key: "All", rows: sizes, below: GROUPINGS[grouping()], value }];
  for (const key of here.params.getAll("in")) {
    const last = trail[trail.length - 1];
    const part = (key.endsWith(" more]") ? splitForTiles(last) : split(last)).find((part) => part.key === key);
    if (part) trail.push(part);
  }
  return trail;
}

/** @param {Part[]} trail */
function controls(trail) {
  /** @param {Part} part @param {number} at */
  const crumb = (part, at) => {
    const address = changed({ in: trail.slice(1, at + 1).map(({ key }) => key), sort: null, rows: null, q: null });
    return h("a", { href: address, "aria-current": at === trail.length - 1 && "location" }, label(part));
  };
  const total = h("span", { class: "note" }, bytes(trail[trail.length - 1].value));
  /** @type {[string, string][][]} */
  const [groupings, measures] = [
    [
      ["arch", "By architecture"],
      ["template", "By template"],
      ["file", "By file"],
    ],
    [
      ["file_size", "Bytes in the file"],
      ["size", "Bytes unpacked"],
    ],
  ];
  return h(
    "div",
    { class: "controls" },
    h("nav", { class: "crumbs", "aria-label": "Zoom" }, trail.map(crumb), total),
    select("Group", groupings, grouping(), (by) => go(changed({ by, in: null, sort: null, q: null }))),
    select("Measure", measures, measure(), (measure) => go(changed({ measure }))),
  );
}

export function sizesView() {
  const [sizes, [totals]] = [rows("sizes"), rows("size_totals")];
  const trail = trailThrough(sizes);
  const shown = trail[trail.length - 1];
  const parts = split(shown);
  const zoom = (/** @type {Part[]} */ ...further) => go(addressOf([...trail, ...further]));
  const device = sizes.filter((row) => !row.arch.startsWith("["));
  const archs = page.flags.filter(([name]) => name === "--arch").map(([, value]) => value);
  const only = archs.length ? `; ${archs.join(", ")} only` : "";
  const isUnmatched = filters && sizes.every((row) => row.name === null);
  const note = filters ? `Only the functions that match ${filters} are named.` : "Choose a tile to look closer.";
  return [
    isUnmatched && h("p", { class: "warning warn" }, `No function matches ${filters}.`),
    tiles([
      { label: "Total", value: bytes(totals.file_size), note: `${counted(totals.libraries, "file")} with CUDA code` },
      {
        label: "Device code",
        value: bytes(totals.device_file_size),
        note: `${percent((100 * totals.device_file_size) / (totals.file_size || 1))} of the total${only}`,
      },
      { label: "Unpacked", value: bytes(d3.sum(device, (row) => row.size)), note: `decompressed${only}` },
    ]),
    panel(
      { title: "Size", from: ["sizes", "size_totals"], note },
      controls(trail),
      parts.length > 0
        ? [
            responsive((width) => treemap(shown, width, zoom), { class: "treemap", style: `height: ${HEIGHT}px` }),
            breakdown(shown, parts, zoom),
          ]
        : h("p", { class: "empty" }, "No function owns these bytes. The command cuxray size says what they are for."),
    ),
  ];
}
