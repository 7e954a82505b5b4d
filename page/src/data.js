// The rows that the page carries, and the SQL that gave them.

/** @returns {Promise<Packed>} */
async function unpack() {
  const binary = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export const page = await unpack();

/** @param {keyof Datasets} name */
export const has = (name) => name in page.datasets;

/**
 * Only the rows that pass are built, since a kernel needs few of a large dataset's.
 * @template {keyof Datasets} Name
 * @param {Name} name
 * @param {number} [functionId]
 * @returns {Datasets[Name][]}
 */
export function rows(name, functionId) {
  const dataset = page.datasets[name]?.columns ?? {};
  const columns = Object.entries(dataset);
  const found = [];
  for (let at = 0; at < (columns[0]?.[1].cells.length ?? 0); at++) {
    if (functionId !== undefined && dataset.function_id.cells[at] !== functionId) continue;
    /** @type {Record<string, unknown>} */
    const row = {};
    for (const [key, { is_text, cells }] of columns) {
      row[key] = is_text && cells[at] !== null ? page.texts[Number(cells[at])] : cells[at];
    }
    found.push(/** @type {Datasets[Name]} */ (row));
  }
  return found;
}

export const kernels = rows("kernels");

/** The functions whose code the page holds: some kernels, and what those call. */
export const detailed = new Set([...kernels.filter((k) => k.is_shown), ...rows("callees")].map((f) => f.function_id));

/** The distinct texts in the columns with this name. @param {string} column */
export function textsOf(column) {
  const cells = Object.values(page.datasets).flatMap(({ columns }) => columns[column]?.cells ?? []);
  return [...new Set(cells)].flatMap((index) => (index === null ? [] : page.texts[Number(index)]));
}

/**
 * A dataset's query after those that make the tables that it reads, ready for `cuxray sql`.
 * @param {keyof Datasets} name
 */
export function sqlOf(name) {
  return page.datasets[name].sql;
}
