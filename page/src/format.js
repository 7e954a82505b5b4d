// Values as people read them. Unknown is a dash, never 0.

import { h } from "#dom";

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {Maybe<number> | undefined} n */
export const count = (n) => (typeof n === "number" ? whole.format(n) : UNKNOWN);

/** @param {Maybe<number>} n */
export const about = (n) => (n === null ? UNKNOWN : rough.format(n));

/** @param {Maybe<number> | undefined} n */
export const percent = (n) => (typeof n === "number" ? `${+n.toFixed(1)}%` : UNKNOWN);

/** @param {Maybe<number>} pc */
export const hex = (pc) => pc?.toString(16).padStart(4, "0") ?? "";

/** @param {string} identifier */
export const words = (identifier) => identifier.replaceAll("_", " ");

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {Maybe<number>} n */
export function bytes(n) {
  if (n === null) return UNKNOWN;
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(n))) / 10));
  return unit ? `${(n / 1024 ** unit).toFixed(1)} ${"KMGT"[unit - 1]}iB` : `${n} B`;
}

/** @param {string} path */
export const fileName = (path) => path.split(/[/\\!]/).findLast(Boolean) ?? path;

/** @param {Located & {pc?: Maybe<number>}} at */
export function place({ source_file, line, pc }) {
  if (source_file !== null && line !== null) return `${fileName(source_file)}:${line}`;
  return typeof pc === "number" ? `0x${hex(pc)}` : "";
}

/**
 * A C++ name's own part and its template arguments, without return type, parameters or inner namespaces.
 * @param {string} name
 */
export function nameParts(name) {
  let end = name.length;
  if (name.endsWith(")")) {
    let depth = 0;
    do depth += Number(name[--end] === ")") - Number(name[end] === "(");
    while (depth > 0 && end > 0);
  }
  const bare = name.slice(0, end || undefined).replace(/^void |\(anonymous namespace\)::/g, "");
  const open = bare.indexOf("<");
  return open > 0 ? [bare.slice(0, open), bare.slice(open).replace(/\w+::/g, "")] : [bare, ""];
}

/** @param {string} name */
export function kernelName(name) {
  const [own, args] = nameParts(name);
  return h("span", { class: "name", title: name }, h("b", {}, own), args);
}
