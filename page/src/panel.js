// The pieces that every view is made of.

import { detailed, has, page, sqlOf } from "#data";
import { h } from "#dom";
import { kernelName } from "#format";

/** @typedef {import("#dom").Child} Child */

/**
 * A titled box with a button that shows the SQL behind it.
 * @param {{title: string, from: (keyof Datasets)[], note?: Child, span?: number}} head
 * @param {(Child | Child[])[]} body
 */
export function panel({ title, from, note, span = 12 }, ...body) {
  const button = h("button", { class: "quiet", click: () => showSql(title, from.filter(has)) }, "SQL");
  return h(
    "section",
    { class: "panel", style: `--span: ${span}`, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("p", { class: "note" }, note), button),
    ...body,
  );
}

/** @param {string} title @param {(keyof Datasets)[]} datasets */
function showSql(title, datasets) {
  const inputs = page.command === "diff" ? "--attach old=OLD --attach new=NEW" : "INPUT";
  const dialog = h(
    "dialog",
    { close: () => dialog.remove(), "aria-label": `SQL of ${title}` },
    h(
      "header",
      {},
      h("h2", {}, title),
      h("p", { class: "note" }, "Runs as ", h("code", {}, `cuxray sql --file QUERY.sql ${inputs}`)),
      h("button", { class: "quiet", click: () => dialog.close() }, "Close"),
    ),
    datasets.map((name) => h("pre", { tabindex: 0 }, sqlOf(name))),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {{label: string, value: string, note?: Child, tone?: string | false}[]} figures */
export function tiles(figures) {
  const tile = (/** @type {(typeof figures)[0]} */ { label, value, note, tone }) =>
    h("div", { class: tone }, h("dt", {}, label), h("dd", {}, value), h("dd", { class: "note" }, note));
  return h("dl", { class: "tiles" }, figures.map(tile));
}

/** @param {string} text @param {string} tone */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {string} why */
export const empty = (why) => h("p", { class: "empty" }, why);

/** @param {[tone: string, label: string][]} entries */
export const legend = (entries) =>
  h(
    "span",
    { class: "legend" },
    entries.map(([tone, label]) => h("span", {}, h("i", { class: tone }), label)),
  );

/** A thin bar, full at 1. @param {number} share @param {string} tone */
export const meter = (share, tone = "") =>
  h("span", { class: `meter ${tone}` }, h("i", { style: `width: ${Math.min(100, 100 * share)}%` }));

/** A kernel's name, as a link if it has a page. @param {OfKernel & {name: string}} kernel */
export const kernelLink = ({ function_id, name }) =>
  detailed.has(function_id) ? h("a", { href: `#kernel/${function_id}` }, kernelName(name)) : kernelName(name);
