// A sortable table that builds only the rows in sight.

import { fill, h } from "#dom";
import { count } from "#format";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Maybe<string | number> | undefined} value What it is sorted by.
 * @property {(row: Row) => import("#dom").Child | import("#dom").Child[]} [show]
 * @property {"number" | "wide"} [kind]
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} all
 */
export function table(columns, all, pageRows = 50) {
  const [body, more] = [h("tbody"), h("button", { class: "more", click: () => draw(limit + 4 * pageRows) })];
  let [sorted, limit] = [all, pageRows];
  /** @type {(row: Row) => boolean} */
  let passes = () => true;

  /** @param {Row} row */
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map(({ kind, show, value }) => h("td", { class: kind }, (show ?? value)(row))),
    );

  function draw(rows = pageRows) {
    limit = rows;
    const passed = sorted.filter(passes);
    fill(body, passed.slice(0, limit).map(line));
    more.hidden = passed.length <= limit;
    fill(more, `Show more (${count(passed.length - limit)} left)`);
    return passed.length;
  }

  /** @param {Column<Row>} column */
  function heading({ label, kind, value }) {
    const sort = () => {
      const was = cell.getAttribute("aria-sort");
      const descends = was ? was === "ascending" : kind === "number";
      for (const other of headings) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", descends ? "descending" : "ascending");
      const order = descends ? d3.descending : d3.ascending;
      const keyed = all.map((row) => ({ row, key: value(row) ?? undefined }));
      // Unknown values go last either way.
      keyed.sort((a, b) => Number(a.key === undefined) - Number(b.key === undefined) || order(a.key, b.key) || 0);
      sorted = keyed.map(({ row }) => row);
      draw();
    };
    const cell = h("th", { class: kind, scope: "col" }, h("button", { click: sort }, label));
    return cell;
  }

  /** @type {HTMLElement[]} */
  const headings = columns.map(heading);
  draw();
  return {
    element: h("div", { class: "scrolls" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), body), more),
    /** Returns how many rows pass. @param {(row: Row) => boolean} test */
    filter(test) {
      passes = test;
      return draw();
    },
  };
}

/**
 * A search box that keeps the rows whose text has every word.
 * @template Row
 * @param {{filter: (test: (row: Row) => boolean) => number}} target
 * @param {(row: Row) => string} textOf
 * @param {string} placeholder
 */
export function search(target, textOf, placeholder) {
  const found = h("output", { class: "note" });
  const input = () => {
    const wanted = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = target.filter((row) => {
      const text = wanted.length ? textOf(row).toLowerCase() : "";
      return wanted.every((word) => text.includes(word));
    });
    fill(found, wanted.length > 0 && `${count(matches)} found`);
  };
  const box = h("input", { type: "search", placeholder, "aria-label": placeholder, input });
  return h("div", { class: "controls" }, box, found);
}
