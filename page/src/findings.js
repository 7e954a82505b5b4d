// What is worth fixing: across the library, and in one kernel.

import { detailed, kernels, page, rows } from "#data";
import { h } from "#dom";
import { count, place, words } from "#format";
import { badge, empty, kernelLink, panel } from "#panel";
import { search, table } from "#table";

/** @typedef {Datasets["findings"]} Finding */

/** @type {Record<string, string>} */
const TONES = { high: "bad", medium: "warn" };

/** @param {Finding} finding */
const severity = (finding) => badge(finding.severity, TONES[finding.severity]);

/** @param {Finding} finding */
const explanation = (finding) => [h("p", {}, finding.evidence), h("p", { class: "note" }, finding.suggestion)];

/** What the list leaves out. @param {Finding[]} findings */
function scopeOf(findings) {
  const total = findings[0]?.total ?? 0;
  if (total > findings.length) return ` This page has ${count(findings.length)} of ${count(total)}.`;
  if (page.command === "advise" || detailed.size === kernels.length) return "";
  return ` Only the ${count(detailed.size)} kernels with detail were examined; cuxray advise examines all.`;
}

export function findingsView() {
  const findings = rows("findings");
  const listing = table(
    [
      { label: "Severity", value: (f) => -f.score, show: severity },
      { label: "Rule", value: (f) => words(f.rule) },
      { label: "Kernel", kind: "wide", value: (f) => f.name, show: (f) => [kernelLink(f), ...explanation(f)] },
      { label: "Target", value: (f) => f.arch },
      { label: "Where", value: place },
      { label: "Score", kind: "number", value: (f) => f.score, show: (f) => f.score?.toFixed(1) },
    ],
    findings,
  );
  const scope = scopeOf(findings);
  return panel(
    {
      title: "Findings",
      from: ["findings"],
      note: `Ranked by the estimated share of a kernel's cost at stake.${scope}`,
    },
    findings.length
      ? [
          search(
            listing,
            (/** @type {Finding} */ f) => `${f.name} ${words(f.rule)} ${f.arch}`,
            "Search kernels and rules",
          ),
          listing.element,
        ]
      : empty("No rule found anything to fix."),
  );
}

/** @param {Kernel} kernel @param {(pc: number) => void} reveal */
export function diagnosisPanel({ function_id }, reveal) {
  const [diagnosis] = rows("diagnoses", function_id);
  const findings = rows("findings", function_id);
  const facts = [
    diagnosis?.confidence && `Confidence: ${diagnosis.confidence}.`,
    diagnosis?.secondary_bottleneck && `Next: ${diagnosis.secondary_bottleneck}.`,
    diagnosis?.archetype && `Pattern: ${diagnosis.archetype}.`,
  ];
  /** @param {Finding} finding */
  const item = (finding) => {
    const { pc } = finding;
    const link = pc !== null && h("button", { class: "link", click: () => reveal(pc) }, place(finding));
    return h("li", {}, h("div", {}, severity(finding), h("b", {}, words(finding.rule)), link), explanation(finding));
  };
  return panel(
    { title: "Diagnosis", from: ["diagnoses", "findings"], span: 4 },
    diagnosis?.primary_bottleneck && h("p", { class: "verdict" }, diagnosis.primary_bottleneck),
    h("p", { class: "note" }, facts.filter(Boolean).join(" ")),
    findings.length
      ? h("ul", { class: "findings", tabindex: 0 }, findings.map(item))
      : empty("No rule found anything to fix."),
  );
}
