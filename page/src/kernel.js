// One kernel's page.

import { rows } from "#data";
import { h } from "#dom";
import { diagnosisPanel } from "#findings";
import { bytes, count, counted, kernelName, percent, words } from "#format";
import { basisBadge, fitOf } from "#gpus";
import { listingPanel } from "#listing";
import { occupancyPanel } from "#occupancy";
import { badge, tiles } from "#panel";
import { pressurePanel } from "#pressure";
import { accessesPanel, mixPanel, rooflinePanel } from "#work";

/** @param {Kernel} kernel @param {Instruction[]} code */
function figures(kernel, code) {
  const fit = fitOf(kernel);
  const spills = code.filter((instruction) => instruction.is_spill);
  return tiles([
    {
      label: "Registers",
      value: count(kernel.regs),
      note: `${count(d3.max(code, (i) => i.live_regs ?? undefined))} live at the peak`,
    },
    {
      label: "Spills",
      value: `${kernel.spill_bytes && !kernel.spill_exact ? "~" : ""}${bytes(kernel.spill_bytes)}`,
      note:
        spills.length > 0 &&
        `${counted(spills.length, "instruction")}, ${count(spills.filter((i) => i.loop_depth).length)} in loops`,
      tone: Boolean(kernel.spill_bytes) && "bad",
    },
    {
      label: "Occupancy",
      value: percent(fit?.occupancy_pct),
      note:
        fit &&
        `${kernel.threads ? "" : "assuming "}${counted(fit.blocks_per_sm, "block")} of ${fit.block}; limit: ${words(fit.limiter)}`,
      tone: fit?.blocks_per_sm === 0 && "bad",
    },
    { label: "Shared memory", value: bytes(kernel.smem_total), note: `stack per thread: ${bytes(kernel.stack)}` },
    { label: "Code", value: bytes(kernel.code_size), note: code.length > 0 && counted(code.length, "instruction") },
  ]);
}

/** @param {Kernel} kernel */
export function kernelView(kernel) {
  const code = rows("code", kernel.function_id);
  const { element: listing, reveal } = listingPanel(kernel, code);
  const fullName = h("details", {}, h("summary", {}, kernel.path), h("code", {}, kernel.name));
  return [
    h(
      "div",
      { class: "title" },
      h("h1", {}, kernelName(kernel.name)),
      badge(kernel.arch),
      basisBadge(kernel),
      fullName,
    ),
    figures(kernel, code),
    ...rows("warnings", kernel.function_id).map(({ detail, tone }) =>
      h("p", { class: `warning ${tone ?? ""}` }, detail),
    ),
    pressurePanel(kernel, code, reveal),
    code.length > 0 && diagnosisPanel(kernel, reveal),
    code.length > 0 && listing,
    occupancyPanel(kernel),
    mixPanel(kernel),
    code.length > 0 && rooflinePanel(kernel),
    code.length > 0 && accessesPanel(kernel, reveal),
  ];
}
