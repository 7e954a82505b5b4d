// The kernels of a profile by their time.

import { rows } from "#data";
import { h } from "#dom";
import { explanation } from "#findings";
import { count, counted, nanoseconds, percent, words } from "#format";
import { badge, kernelLink, metered, panel, tiles } from "#panel";
import { table } from "#table";
import { hueOf, timelinePanel } from "#timeline";

/** @typedef {Datasets["hot"]} Hot */

/** Why a kernel that ran has no code here. @type {Record<string, string>} */
const MISMATCHES = {
  exact: "The driver compiled it from PTX, so its machine code is not known. Build it for this GPU to see that.",
  ambiguous: "Several kernels with different code fit it. Give only the binaries that ran.",
  other_build: "The inputs hold another build of it. Give the binary that ran.",
  not_found:
    "No input holds it. Give its binary or JIT cache beside the profile; cuBLAS, cuDNN and NCCL are libraries of their own.",
};

/** What the profile alone says of a kernel. @param {Hot} ran */
export function launchesPanel(ran) {
  const findings = rows("launch_findings").filter(({ rank }) => rank === ran.rank);
  const items = findings.map((finding) => h("li", {}, h("b", {}, words(finding.rule)), explanation(finding)));
  return [
    tiles([
      { label: "Measured time", value: nanoseconds(ran.duration_ns), note: `${percent(ran.share_pct)} of all` },
      { label: "Launches", value: count(ran.launches), note: ran.op && `mostly by ${ran.op}` },
      { label: "Registers", value: count(ran.regs) },
      { label: "Occupancy", value: percent(ran.occupancy_pct) },
    ]),
    panel(
      { title: "Launches", from: ["hot", "launch_findings"] },
      h("p", {}, MISMATCHES[ran.match]),
      items.length > 0 && h("ul", { class: "findings" }, items),
    ),
  ];
}

/** @param {Hot[]} hot */
function ranking(hot) {
  const [ofCode, ofLaunches] = [
    d3.group(rows("findings"), (finding) => finding.function_id),
    d3.group(rows("launch_findings"), (finding) => finding.rank),
  ];
  const callees = d3.group(rows("callees"), (callee) => callee.caller_id);
  const isMixed = hot.some(({ match }) => match !== hot[0].match);
  /** @param {Hot} ran */
  const account = (ran) => {
    const own = ran.function_id === null ? [] : [ran, ...(callees.get(ran.function_id) ?? [])];
    const inCode = own.flatMap((it) => ofCode.get(it.function_id ?? -1) ?? []).filter(({ score }) => score > 0);
    const rules = new Set([...inCode, ...(ofLaunches.get(ran.rank) ?? [])].map(({ rule }) => words(rule)));
    const chips = [
      isMixed && ran.match !== "exact" && badge(words(ran.match)),
      ...[...rules].map((rule) => badge(rule, "warn")),
    ];
    return [kernelLink(ran), h("p", { class: "chips" }, chips)];
  };
  /** @type {import("#table").Column<Hot>[]} */
  const columns = [
    {
      label: "#",
      kind: "rank",
      value: (k) => k.rank,
      show: (k) => [k.rank, h("i", { class: "swatch", style: `background: ${hueOf(k.rank)}` })],
    },
    { label: "Kernel", kind: "wide", value: (k) => k.name, show: account },
    { label: "Time", kind: "number", value: (k) => k.duration_ns, show: (k) => nanoseconds(k.duration_ns) },
    {
      label: "Share",
      kind: "number",
      value: (k) => k.share_pct,
      show: (k) => metered(percent(k.share_pct), (k.share_pct ?? 0) / 100),
    },
    { label: "Launches", kind: "number", value: (k) => k.launches, show: (k) => count(k.launches) },
    { label: "Registers", kind: "number", value: (k) => k.regs, show: (k) => count(k.regs) },
    { label: "Occupancy", kind: "number", value: (k) => k.occupancy_pct, show: (k) => percent(k.occupancy_pct) },
    { label: "Operator", value: (k) => k.op, show: (k) => h("span", { class: "file" }, k.op) },
  ];
  const known = columns.filter(({ value }) => hot.some((ran) => value(ran) !== null));
  return table(known, hot, { search: { hint: "Search names and operators", text: (k) => `${k.name} ${k.op ?? ""}` } });
}

export function hotView() {
  const hot = rows("hot");
  const share = d3.sum(hot, (ran) => ran.share_pct);
  const matched = d3.sum(hot, (ran) => (ran.match === "exact" ? ran.share_pct : 0));
  const total = d3.count(hot, (ran) => ran.duration_ns) ? d3.sum(hot, (ran) => ran.duration_ns) : null;
  return [
    tiles([
      { label: "Time in kernels", value: nanoseconds(total), note: share < 99.99 && `${percent(share)} of all` },
      {
        label: "Launches",
        value: count(d3.sum(hot, (ran) => ran.launches)),
        note: `of ${counted(hot.length, "kernel")}`,
      },
      {
        label: "Matched to code",
        value: percent(share ? (100 * matched) / share : null),
        note: matched ? "of that time" : "give the binaries that ran beside the profile",
      },
    ]),
    timelinePanel(hot),
    panel({ title: "Hot kernels", from: ["hot"], note: "The longest first." }, ranking(hot)),
  ];
}
