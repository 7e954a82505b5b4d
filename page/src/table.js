// A table that builds only the rows in sight, and keeps its order, search and length in the address.

import { amend, param } from "#address";
import { fill, h } from "#dom";
import { count } from "#format";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Maybe<string | number> | undefined} value What it is sorted by.
 * @property {(row: Row) => import("#dom").Child | import("#dom").Child[]} [show]
 * @property {"number" | "wide" | "rank"} [kind]
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} [id] Sets its part of the address apart from that of the view's other tables.
 * @property {number} [pageRows]
 * @property {{hint: string, text: (row: Row) => string}} [search] A box that keeps the rows whose text has every word.
 * @property {(row: Row) => string} [heading] What stands above each run of rows, while they are in their first order.
 */

/** A click anywhere in a row is one on its first control, unless it selects text. @param {Event} event */
function clickThrough({ target, currentTarget }) {
  const controls = "a, button, summary";
  if (!(target instanceof Element && currentTarget instanceof Element)) return;
  if (target.closest(controls) || getSelection()?.type === "Range") return;
  /** @type {Maybe<HTMLElement>} */ (currentTarget.querySelector(controls))?.click();
}

/** @param {(import("#dom").Child | import("#dom").Child[])[]} cells */
export const tableRow = (...cells) => h("tr", { click: clickThrough }, ...cells);

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} all
 * @param {Options<Row>} options
 */
export function table(columns, all, { id, pageRows = 50, search, heading } = {}) {
  const [SORT, QUERY, ROWS] = ["sort", "q", "rows"].map((name) => (id ? `${id}.${name}` : name));
  const keyOf = (/** @type {Column<Row>} */ { label }) => (label === "#" ? "rank" : label.toLowerCase());
  const limit = () => Math.max(pageRows, Number(param(ROWS)) || 0);
  const body = h("tbody");
  const found = h("output", { class: "note" });
  const more = h("button", { class: "more", click: () => change({ [ROWS]: limit() + 4 * pageRows }) });
  let sorted = all;

  /** @param {import("#address").Changes} changes */
  function change(changes) {
    amend({ [ROWS]: null, ...changes });
    if (SORT in changes) sort();
    draw();
  }

  function sort() {
    const [, descends, key] = /^(-?)(.*)$/s.exec(param(SORT) ?? "rank") ?? [];
    const column = columns.find((column) => keyOf(column) === key);
    columns.forEach((other, at) => {
      heads[at].ariaSort = other === column ? (descends ? "descending" : "ascending") : null;
    });
    sorted = all;
    if (!column || (column.kind === "rank" && !descends)) return;
    const order = descends ? d3.descending : d3.ascending;
    const keyed = all.map((row) => ({ row, key: column.value(row) ?? undefined }));
    // Unknown values go last either way.
    keyed.sort((a, b) => Number(a.key === undefined) - Number(b.key === undefined) || order(a.key, b.key) || 0);
    sorted = keyed.map(({ row }) => row);
  }

  /** @param {string} text @param {string} kind */
  const across = (text, kind) => h("tr", { class: kind }, h("th", { colspan: columns.length }, h("p", {}, text)));

  /** @param {Row} row @param {number} at @param {Row[]} rows */
  const lines = (row, at, rows) => [
    heading && sorted === all && (!at || heading(rows[at - 1]) !== heading(row)) && across(heading(row), "heading"),
    tableRow(columns.map(({ kind, show, value }) => h("td", { class: kind }, (show ?? value)(row)))),
  ];

  function draw() {
    const wanted = (param(QUERY) ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const hasAll = (/** @type {string} */ text) => wanted.every((word) => text.includes(word));
    const passed = search && wanted.length ? sorted.filter((row) => hasAll(search.text(row).toLowerCase())) : sorted;
    const none = wanted.length > 0 && !passed.length && across(`Nothing matches “${param(QUERY)}”.`, "none");
    fill(body, passed.slice(0, limit()).flatMap(lines), none);
    fill(found, wanted.length > 0 && `${count(passed.length)} of ${count(all.length)}`);
    more.hidden = passed.length <= limit();
    fill(more, `Show more (${count(passed.length - limit())} left)`);
  }

  const heads = columns.map((column) => {
    const click = () => {
      const descends = cell.ariaSort ? cell.ariaSort === "ascending" : column.kind === "number";
      change({ [SORT]: (descends ? "-" : "") + keyOf(column) });
    };
    const cell = h("th", { class: column.kind, scope: "col" }, h("button", { click }, column.label));
    return cell;
  });
  const box = h("input", {
    type: "search",
    value: param(QUERY),
    placeholder: search?.hint,
    "aria-label": search?.hint,
    input: () => change({ [QUERY]: box.value }),
  });
  sort();
  draw();
  return h(
    "div",
    {},
    search && h("div", { class: "controls" }, box, found),
    h("div", { class: "scrolls" }, h("table", {}, h("thead", {}, h("tr", {}, heads)), body)),
    more,
  );
}
