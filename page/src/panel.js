// The pieces that every view is made of.

import { href } from "#address";
import { copyButton, filters, sqlCommand } from "#command";
import { detailed, has, sqlOf } from "#data";
import { h } from "#dom";
import { kernelName } from "#names";

/** @typedef {import("#dom").Child} Child */

/**
 * A titled box with a button that shows the SQL behind it.
 * @param {{title: string, from: (keyof Datasets)[], note?: Child, tools?: Child, span?: number}} head
 * @param {(Child | Child[])[]} body
 */
export function panel({ title, from, note, tools, span = 12 }, ...body) {
  const button = h("button", { class: "quiet", click: () => showSql(title, from.filter(has)) }, "SQL");
  return h(
    "section",
    { class: "panel", style: `--span: ${span}`, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("p", { class: "note" }, note), tools, button),
    ...body,
  );
}

/** @param {keyof Datasets} dataset */
function script(dataset) {
  const sql = sqlOf(dataset);
  const box = h("pre", { tabindex: 0 }, sql);
  const buttons = [copyButton(box, sql), copyButton(box, sqlCommand(sql), "Copy as a command")];
  return h("section", { "aria-label": dataset }, h("div", { class: "controls" }, h("h3", {}, dataset), buttons), box);
}

/** @param {string} title @param {(keyof Datasets)[]} datasets */
function showSql(title, datasets) {
  const dialog = h(
    "dialog",
    { close: () => dialog.remove(), "aria-label": `SQL of ${title}` },
    h(
      "header",
      {},
      h("h2", {}, title),
      h("p", { class: "note" }, "Each script runs in cuxray sql, from the folder where the page was made."),
      h("button", { class: "quiet", click: () => dialog.close() }, "Close"),
    ),
    datasets.map(script),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @typedef {{label: string, value: string, note?: Child, tone?: string | false}} Figure */

/** @param {(Figure | false | undefined)[]} figures */
export function tiles(figures) {
  const tile = (/** @type {Figure} */ { label, value, note, tone }) =>
    h("div", { class: tone }, h("dt", {}, label), h("dd", {}, value), h("dd", { class: "note" }, note));
  return h(
    "dl",
    { class: "tiles" },
    figures.map((figure) => figure && tile(figure)),
  );
}

/** @param {string} text @param {string} tone */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {string} why */
export const empty = (why) => h("p", { class: "empty" }, why);

export const noKernels = () => empty(filters ? `No kernel matches ${filters}.` : "The input has no compiled kernel.");

/** @param {[tone: string, label: string][]} entries A tone is a class, or a colour as `var(…)`. */
export const legend = (entries) =>
  h(
    "span",
    { class: "legend" },
    entries.map(([tone, label]) =>
      h("span", {}, h("i", tone.startsWith("var(") ? { style: `--tone: ${tone}` } : { class: tone }), label),
    ),
  );

/** A thin bar, full at 1. @param {number} share @param {string} tone */
export const meter = (share, tone = "") =>
  h("span", { class: `meter ${tone}` }, h("i", { style: `width: ${Math.min(100, 100 * share)}%` }));

/** A figure with its bar. @param {string} text @param {number} share @param {string} [title] */
export const metered = (text, share, title) => h("span", { class: "metered", title }, text, meter(share));

/** @typedef {{function_id?: Maybe<number>, name: string, arch?: Maybe<string>, path?: string}} Named */

/** The address of a function's page. @param {Named} named @param {import("#address").Changes} place */
export const kernelHref = ({ function_id, name, arch, path }, place = {}) =>
  typeof function_id === "number" ? href(`kernel/${function_id}`, place) : href("kernel", { name, arch, path });

/** A link to it, which is paler if its code is not in this file. @param {Named} named @param {import("#address").Changes} place */
export function kernelLink(named, place = {}, label = kernelName(named.name)) {
  const isBrief = typeof named.function_id === "number" && !detailed.has(named.function_id);
  return h("a", { href: kernelHref(named, place), class: isBrief && "brief" }, label);
}
