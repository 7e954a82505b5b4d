// What is worth fixing: across the library, and in one kernel.

import { detailed, kernels, page, rows } from "#data";
import { h } from "#dom";
import { about, count, hex, place, words } from "#format";
import { shortPath } from "#names";
import { badge, empty, kernelLink, noKernels, panel } from "#panel";
import { table } from "#table";

/** @typedef {Datasets["findings"]} Finding */

/** @type {Record<string, string>} */
const TONES = { high: "bad", medium: "warn" };

/** @param {Finding} finding */
const severity = (finding) => badge(finding.severity, TONES[finding.severity]);

/** @param {Finding} finding */
const gain = ({ speedup }) => speedup !== null && badge(`about ${about(speedup)}× faster if fixed`, "good");

/** @param {{evidence: string, suggestion: string}} finding */
export const explanation = ({ evidence, suggestion }) => [h("p", {}, evidence), h("p", { class: "note" }, suggestion)];

/** What the list leaves out. @param {Finding[]} findings */
function scopeOf(findings) {
  const total = findings[0]?.total ?? 0;
  if (total > findings.length) return ` This page has ${count(findings.length)} of ${count(total)}.`;
  if (page.command === "advise" || kernels.every((kernel) => kernel.is_shown)) return "";
  return ` Only the ${count(detailed.size)} kernels with their code here were examined; cuxray advise examines all.`;
}

export function findingsView() {
  const findings = rows("findings");
  const hasFiles = kernels.some(({ path }) => path !== kernels[0].path);
  /** What tells builds of one kernel apart: the variant, or else the file. */
  const builds = new Map(hasFiles ? kernels.map(({ function_id, path }) => [function_id, shortPath(path)]) : []);
  for (const { function_id, defines } of rows("variants")) builds.set(function_id, defines);
  /** @param {Finding} finding */
  const account = (finding) => [
    kernelLink(finding, finding.pc === null ? { line: finding.line } : { pc: hex(finding.pc) }),

    ...explanation(finding),
    gain(finding),
  ];
  const listing = table(
    [
      { label: "Severity", value: (f) => -f.score, show: severity },
      { label: "Rule", value: (f) => words(f.rule) },
      { label: "Kernel", kind: "wide", value: (f) => f.name, show: account },
      {
        label: "Target",
        value: (f) => f.arch,
        show: (f) => [f.arch, h("span", { class: "file note" }, builds.get(f.function_id))],
      },
      { label: "Where", value: place },
      { label: "Score", kind: "number", value: (f) => f.score, show: (f) => f.score?.toFixed(1) },
    ],
    findings,
    { search: { hint: "Search kernels and rules", text: (f) => `${f.name} ${f.rule} ${words(f.rule)} ${f.arch}` } },
  );
  const note = `Ranked by the estimated share of a kernel's cost at stake.${scopeOf(findings)}`;
  const none = kernels.length || page.command === "advise" ? empty("No rule found anything to fix.") : noKernels();
  return panel({ title: "Findings", from: ["findings"], note }, findings.length ? listing : none);
}

/** @param {Finding[]} findings @param {(pc: number) => void} [reveal] */
export function findingList(findings, reveal) {
  /** @param {Finding} finding */
  const item = (finding) => {
    const { pc, rule } = finding;
    const where =
      reveal && pc !== null
        ? h("button", { class: "link", click: () => reveal(pc) }, place(finding))
        : h("span", { class: "note" }, place(finding));
    const head = h("div", {}, severity(finding), h("b", {}, words(rule)), where, gain(finding));
    return h("li", {}, head, explanation(finding));
  };
  return h("ul", { class: "findings" }, findings.map(item));
}

/** @param {OfKernel} kernel @param {(pc: number) => void} reveal */
export function diagnosisPanel({ function_id }, reveal) {
  const [diagnosis] = rows("diagnoses", function_id);
  const findings = rows("findings", function_id);
  const facts = [
    diagnosis?.confidence && `Confidence: ${diagnosis.confidence}.`,
    diagnosis?.secondary_bottleneck && `Next: ${diagnosis.secondary_bottleneck}.`,
    diagnosis?.archetype && `Pattern: ${diagnosis.archetype}.`,
  ];
  return panel(
    { title: "Diagnosis", from: ["diagnoses", "findings"], span: 4 },
    diagnosis?.primary_bottleneck && h("p", { class: "verdict" }, diagnosis.primary_bottleneck),
    h("p", { class: "note" }, facts.filter(Boolean).join(" ")),
    findings.length
      ? h("div", { class: "diagnosis", tabindex: 0 }, findingList(findings, reveal))
      : empty("No rule found anything to fix."),
  );
}
