// The table of every kernel.

import { has, kernels, page } from "#data";
import { h } from "#dom";
import { bytes, count, counted, nanoseconds, percent, smOf, UNKNOWN, words } from "#format";
import { chosenGpu, fitOf, isNative } from "#gpus";
import { fileLabel } from "#names";
import { badge, kernelLink, metered, noKernels, panel, tiles } from "#panel";
import { table } from "#table";

const paths = new Set(kernels.map((kernel) => kernel.path));
const places = new Map(kernels.map((kernel, at) => [kernel, at + 1]));
const shown = kernels.filter((kernel) => kernel.is_shown).length;

/** @param {Kernel} kernel */
function occupancyCell(kernel) {
  const fit = fitOf(kernel);
  if (!kernel.can_launch && !chosenGpu()) return badge("cannot launch", "bad");
  if (!fit) return UNKNOWN;
  const title = `${kernel.block} threads${kernel.threads ? "" : " (assumed)"}, limited by ${words(fit.limiter)}`;
  return metered(`${kernel.threads ? "" : "~"}${percent(fit.occupancy_pct)}`, fit.occupancy_pct / 100, title);
}

/** @param {{spill_bytes: Maybe<number>, spill_exact?: Maybe<boolean>}} kernel */
export function spillCell({ spill_bytes, spill_exact }) {
  if (!spill_bytes) return h("span", { class: "note" }, bytes(spill_bytes));
  return h("span", { class: "bad" }, spill_exact === false && "~", bytes(spill_bytes));
}

/** @param {Kernel} kernel */
const timeCell = ({ duration_ns, share_pct }) =>
  metered(nanoseconds(duration_ns), (share_pct ?? 0) / 100, `${percent(share_pct)} of the measured time`);

/** The figures that decide the order stand first, and in that order. */
function columns() {
  /** @type {import("#table").Column<Kernel>[]} */
  const all = [
    { label: "#", kind: "rank", value: (k) => places.get(k) },
    { label: "Kernel", kind: "wide", value: (k) => k.name, show: (k) => kernelLink(k) },
    { label: "Time", kind: "number", value: (k) => k.duration_ns, show: timeCell },
    { label: "Spills", kind: "number", value: (k) => k.spill_bytes, show: spillCell },
    { label: "Occupancy", kind: "number", value: (k) => fitOf(k)?.occupancy_pct, show: occupancyCell },
    { label: "Registers", kind: "number", value: (k) => k.regs, show: (k) => count(k.regs) },
    { label: "Stack", kind: "number", value: (k) => k.stack, show: (k) => bytes(k.stack) },
    { label: "Shared", kind: "number", value: (k) => k.smem_total, show: (k) => bytes(k.smem_total) },
    { label: "Code", kind: "number", value: (k) => k.code_size, show: (k) => bytes(k.code_size) },
    {
      label: "Target",
      value: (k) => smOf(k.arch),
      show: (k) => [k.arch, chosenGpu() && !isNative(k) && badge("projected", "warn after")],
    },
    { label: "File", value: (k) => k.path, show: (k) => fileLabel(k.path) },
  ];
  return all.filter(({ label }) => (label !== "File" || paths.size > 1) && (label !== "Time" || has("hot")));
}

/** @param {Kernel} kernel */
function heading({ is_shown }) {
  if (!is_shown) return `The other ${count(kernels.length - shown)}, in the same order`;
  const worst = has("hot") ? "the longest" : "the worst, each template taking its turn";
  const which = { advise: "those with most to gain", estimate: "the longest by estimate" }[page.command] ?? worst;
  return `The ${count(shown)} with their code in this page: ${which}`;
}

export function kernelsView() {
  const head = { title: "Kernels", from: /** @type {(keyof Datasets)[]} */ (["kernels", "fits"]) };
  if (!kernels.length) return panel(head, noKernels());
  const spilling = d3.count(kernels, (kernel) => kernel.spill_bytes || null);
  const archs = d3.sort(new Set(kernels.map((kernel) => kernel.arch)), smOf);
  const unknown = kernels.length - d3.count(kernels, (kernel) => kernel.spill_bytes);
  const share = unknown ? `${count(unknown)} unknown` : `${percent((100 * spilling) / kernels.length)} of all`;
  const order = has("hot")
    ? "The kernels that ran, the longest first."
    : "Worst first: launches that fail, then most bytes spilled, then lowest occupancy as built, then most registers.";
  return [
    tiles([
      { label: "Kernels", value: count(kernels.length), note: `in ${counted(paths.size, "file")}` },
      { label: "Spilling", value: count(spilling), note: share, tone: spilling > 0 && "bad" },
      { label: "Machine code", value: bytes(d3.sum(kernels, (kernel) => kernel.code_size)), note: "unpacked" },
      { label: "Targets", value: count(archs.length), note: archs.join(" ") },
    ]),
    panel(
      { ...head, note: `${order} A ~ marks an estimate, or an assumed block size.` },
      table(columns(), kernels, {
        search: { hint: "Search names, targets and files", text: (k) => `${k.name} ${k.arch} ${k.path}` },
        heading: shown < kernels.length ? heading : undefined,
      }),
    ),
  ];
}
