// Values as people read them. Unknown is a dash, never 0.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {Maybe<number> | undefined} n */
export const count = (n) => (typeof n === "number" ? whole.format(n) : UNKNOWN);

/** @param {Maybe<number>} n */
export const about = (n) => (n === null ? UNKNOWN : rough.format(n));

/** Such as 1.2M. @param {number} n */
export const compact = (n) => short.format(n);

/** @param {Maybe<number> | undefined} n */
export function percent(n) {
  if (typeof n !== "number") return UNKNOWN;
  return n > 0 && n < 0.05 ? "<0.1%" : `${+n.toFixed(1)}%`;
}

/** @param {Maybe<number>} pc */
export const hex = (pc) => pc?.toString(16).padStart(4, "0") ?? "";

/** @param {string} identifier */
export const words = (identifier) => identifier.replaceAll("_", " ");

/** @param {number} n @param {string} noun */
export const counted = (n, noun, plural = `${noun}s`) => `${count(n)} ${n === 1 ? noun : plural}`;

/** @param {Maybe<number>} n */
export function bytes(n) {
  if (n === null) return UNKNOWN;
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(n))) / 10));
  return unit ? `${(n / 1024 ** unit).toFixed(1)} ${"KMGT"[unit - 1]}iB` : `${n} B`;
}

/** @param {Maybe<number> | undefined} ns */
export function nanoseconds(ns) {
  if (typeof ns !== "number") return UNKNOWN;
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, +ns.toPrecision(3))) / 3));
  return `${about(ns / 1000 ** unit)} ${["ns", "µs", "ms", "s"][unit]}`;
}

/** @param {Maybe<number> | undefined} us */
export const microseconds = (us) => nanoseconds(typeof us === "number" ? 1000 * us : null);

/** @param {string} arch */
export const smOf = (arch) => Number(arch?.replace(/\D/g, ""));

/** @param {string} path */
export const fileName = (path) => path.split(/[/\\!]/).findLast(Boolean) ?? path;

/** @param {Located & {pc?: Maybe<number>}} at */
export function place({ source_file, line, pc }) {
  if (source_file !== null && line !== null) return `${fileName(source_file)}:${line}`;
  return typeof pc === "number" ? `0x${hex(pc)}` : "";
}
