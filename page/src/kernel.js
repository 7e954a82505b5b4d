// One function's page.

import { param } from "#address";
import { briefPanels } from "#brief";
import { codeOf, cursorOver } from "#cursor";
import { detailed, kernels, rows, textsOf } from "#data";
import { h } from "#dom";
import { estimatePanel, estimatesOf } from "#estimates";
import { diagnosisPanel } from "#findings";
import { bytes, count, counted, microseconds, nanoseconds, percent, smOf, words } from "#format";
import { basisBadge, fitOf } from "#gpus";
import { listingPanel } from "#listing";
import { kernelName, shortName } from "#names";
import { occupancyPanel } from "#occupancy";
import { badge, empty, kernelLink, tiles } from "#panel";
import { pressurePanel } from "#pressure";
import { accessesPanel, mixPanel, rooflinePanel } from "#work";

/** @typedef {import("#panel").Named} Named */

/** @param {Kernel} kernel @param {Instruction[]} code */
function figures(kernel, code) {
  const fit = fitOf(kernel);
  const [estimate] = estimatesOf(kernel);
  const spills = code.filter((instruction) => instruction.is_spill);
  const peak = d3.max(code, (instruction) => instruction.live_regs);
  return tiles([
    kernel.duration_ns !== null && {
      label: "Measured time",
      value: nanoseconds(kernel.duration_ns),
      note: `${percent(kernel.share_pct)} of all, in ${counted(kernel.launches ?? 0, "launch", "launches")}`,
    },
    typeof estimate?.time_us === "number" && {
      label: "Estimated time",
      value: microseconds(estimate.time_us),
      note: `on ${estimate.device}; bound: ${estimate.bound}`,
    },
    { label: "Registers", value: count(kernel.regs), note: peak !== undefined && `${count(peak)} live at the peak` },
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

/** The function that the address names, by its id or else by its name or symbol. @param {string | undefined} id @returns {Named | undefined} */
function find(id) {
  const known = [...kernels, ...rows("callees")];
  if (id) return [...known, ...rows("findings"), ...rows("hot")].find((it) => it.function_id === Number(id));
  const [name, arch, path] = ["name", "arch", "path"].map(param);
  const namesakes = known.filter((it) => it.name === name || ("mangled" in it && it.mangled === name));
  const closest = d3.greatest(namesakes, (it) => 2 * Number(it.path === path) + Number(it.arch === arch));
  return closest ?? (name && textsOf("name").includes(name) ? { name, arch } : undefined);
}

/** Links to its other builds, its callers and its callees. @param {Named} named */
function relatives({ function_id, name, path }) {
  const [calls, variants] = [rows("callees"), rows("variants")];
  const builds = variants.length ? [] : kernels.filter((k) => k.name === name && k.path === path);
  const others = builds.filter((kernel) => kernel.function_id !== function_id);
  const callers = calls.filter((it) => it.function_id === function_id).map((it) => it.caller_id);
  /** @param {string} title @param {Named[]} members @param {(it: Named) => string} label */
  const list = (title, members, label) =>
    members.length > 0 &&
    h("p", { class: "relatives" }, title, ...members.map((it) => kernelLink(it, {}, h("span", {}, label(it)))));
  const byName = (/** @type {Named} */ it) => shortName(it.name);
  return [
    list(
      "Also built for",
      d3.sort(others, (kernel) => smOf(kernel.arch)),
      (it) => it.arch ?? "",
    ),
    list(
      "Calls",
      calls.filter((it) => it.caller_id === function_id),
      byName,
    ),
    list(
      "Called by",
      kernels.filter((kernel) => callers.includes(kernel.function_id)),
      byName,
    ),
  ];
}

/** @param {Named} named @param {Kernel | undefined} kernel */
function title(named, kernel) {
  const variant = kernel && rows("variants", kernel.function_id)[0];
  return h(
    "div",
    { class: "title" },
    h("h1", {}, kernelName(named.name)),
    variant && badge(variant.defines, "accent"),
    named.arch && badge(named.arch),
    kernel && basisBadge(kernel),
    h("details", {}, h("summary", {}, named.path ?? "Full name"), h("code", {}, named.name)),
    relatives(named),
  );
}

/** @param {string | undefined} id */
export function kernelView(id) {
  const named = find(id);
  if (!named) return empty("This page has no such kernel.");
  const { function_id } = named;
  const kernel = kernels.find((it) => it.function_id === function_id);
  const warnings = (kernel ? rows("warnings", kernel.function_id) : []).map(({ detail, tone }) =>
    h("p", { class: `warning ${tone ?? ""}` }, detail),
  );
  if (typeof function_id !== "number" || !detailed.has(function_id)) {
    return [title(named, kernel), kernel && figures(kernel, []), ...warnings, ...briefPanels(named, kernel)];
  }
  const code = codeOf(function_id);
  const cursor = cursorOver(code);
  const own = { function_id, regs: kernel?.regs ?? null };
  /** @param {() => import("#dom").Child} draw */
  const withCode = (draw) => code.length > 0 && draw();
  return [
    title(named, kernel),
    kernel && figures(kernel, code),
    ...warnings,
    kernel && estimatePanel(kernel),
    pressurePanel(own, code, cursor),
    withCode(() => diagnosisPanel(own, cursor.reveal)),
    withCode(() => listingPanel(own, code, cursor)),
    kernel && occupancyPanel(kernel),
    mixPanel(own),
    kernel && withCode(() => rooflinePanel(kernel)),
    withCode(() => accessesPanel(own, cursor.reveal)),
  ];
}
