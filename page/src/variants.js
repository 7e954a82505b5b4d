// The variants of `tune`: a plot of each kernel's, their ranking, and those that do not run.

import { changed, go, param } from "#address";
import { rows } from "#data";
import { h, responsive, select } from "#dom";
import { bytes, count, microseconds, percent, UNKNOWN } from "#format";
import { spillCell } from "#kernels";
import { shortName } from "#names";
import { badge, kernelHref, kernelLink, legend, metered, panel, tiles } from "#panel";
import { table } from "#table";

/** @typedef {Datasets["variants"]} Variant */
/** @typedef {{label: string, value: (variant: Variant) => Maybe<number | string>, format?: (n: number) => string}} Axis A macro has no format. */

/** @param {Variant} variant */
const macrosOf = ({ defines }) =>
  new Map([...defines.matchAll(/(?:^| )(\w+)=(.*?)(?= \w+=|$)/g)].map(([, k, v]) => [k, v]));

/** What can be plotted: the figures that are known, and the macros that vary. @param {Variant[]} variants @returns {Axis[]} */
function axesOf(variants) {
  /** @type {Axis[]} */
  const figures = [
    { label: "Time", value: (v) => v.time_us, format: microseconds },
    { label: "Occupancy", value: (v) => v.occupancy_pct, format: percent },
    { label: "Registers", value: (v) => v.regs, format: count },
    { label: "Spills", value: (v) => v.spill_bytes, format: bytes },
    { label: "Shared memory", value: (v) => v.smem_total, format: bytes },
  ];
  const names = new Set(variants.flatMap((variant) => [...macrosOf(variant).keys()]));
  /** @type {Axis[]} */
  const macros = [...names].map((label) => ({ label, value: (v) => macrosOf(v).get(label) ?? null }));
  return [
    ...figures.filter(({ value }) => variants.some((variant) => value(variant) !== null)),
    ...macros.filter(({ value }) => new Set(variants.map(value)).size > 1),
  ];
}

/**
 * Where each variant stands on an axis. Those with one value of a macro stand side by side.
 * @param {Axis} axis
 * @param {Variant[]} variants
 * @returns {{at: (variant: Variant) => number, scale: import("@observablehq/plot").ScaleOptions}}
 */
function layOut({ label, value, format }, variants) {
  const common = { label, grid: true, tickSize: 0, labelArrow: /** @type {const} */ ("none") };
  if (format) {
    const at = (/** @type {Variant} */ variant) => Number(value(variant));
    const most = 1.08 * (d3.max(variants, at) || 1);
    const step = format === bytes ? 2 ** Math.max(0, Math.ceil(Math.log2(most / 5))) : d3.tickStep(0, most, 5);
    return { at, scale: { ...common, domain: [0, most], ticks: d3.range(0, most, step), tickFormat: format } };
  }
  const groups = d3.group(variants, (variant) => String(value(variant)));
  const values = [...groups.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  /** @param {Variant} variant */
  const at = (variant) => {
    const alike = groups.get(String(value(variant))) ?? [];
    return values.indexOf(String(value(variant))) + 0.4 * ((alike.indexOf(variant) + 0.5) / alike.length - 0.5);
  };
  const tickFormat = (/** @type {number} */ index) => values[index];
  return { at, scale: { ...common, domain: [-0.5, values.length - 0.5], ticks: d3.range(values.length), tickFormat } };
}

/** @param {Variant[]} variants */
function plotPanel(variants) {
  const axes = axesOf(variants);
  const named = (/** @type {Maybe<string>} */ label) => axes.find((axis) => axis.label === label);
  const y = named(param("y")) ?? axes[0];
  const x =
    named(param("x")) ??
    (y.label === "Time" ? axes.find(({ format }) => !format) : undefined) ??
    named(y.label === "Registers" ? "Spills" : "Registers") ??
    axes[0];
  const placed = variants.filter((variant) => x.value(variant) !== null && y.value(variant) !== null);
  const kindOf = (/** @type {Variant} */ v) =>
    v.bound ? `bound by ${v.bound}` : v.pareto ? "on the frontier" : "behind it";
  const kinds = [...new Set(variants.map(kindOf))];
  const hue = (/** @type {string} */ kind) => `var(--hue-${kind === "behind it" ? "none" : kinds.indexOf(kind) % 8})`;
  const [across, up] = [layOut(x, placed), layOut(y, placed)];
  const at = { x: across.at, y: up.at };
  /** @param {Variant} variant */
  const describe = (variant) => {
    const figures = axes.flatMap(({ label, value, format }) =>
      format ? `${label}: ${format(/** @type {number} */ (value(variant)))}` : [],
    );
    return [`#${variant.rank} ${variant.defines}`, ...figures].join("\n");
  };
  /** @param {number} width */
  const draw = (width) => {
    const chart = Plot.plot({
      width,
      height: 340,
      marginLeft: 60,
      marginTop: 30,
      marginBottom: 42,
      x: across.scale,
      y: up.scale,
      color: { type: "identity" },
      marks: [
        Plot.dot(placed.toReversed(), {
          ...at,
          r: 5.5,
          fill: (v) => hue(kindOf(v)),
          stroke: "var(--panel)",
          className: "variants",
        }),
        Plot.dot(placed, { ...at, filter: (v) => v.rank === 1, r: 9.5, stroke: "var(--text)" }),
        Plot.tip(placed, Plot.pointer({ ...at, title: describe })),
      ],
    });
    chart.addEventListener("click", () => chart.value && go(kernelHref(chart.value)));
    return chart;
  };
  /** @param {string} name @param {Axis} chosen */
  const menu = (name, chosen) =>
    select(
      `${name} axis`,
      axes.map(({ label }) => [label, label]),
      chosen.label,
      (label) => go(changed({ [name]: label })),
    );
  return panel(
    { title: "Variants", from: ["variants"], note: "The best has a ring. Click a dot to open its variant." },
    h(
      "div",
      { class: "controls" },
      menu("y", y),
      "against",
      menu("x", x),
      legend(kinds.map((kind) => [hue(kind), kind])),
    ),
    responsive(draw),
  );
}

/** @param {Variant[]} variants */
function rankingPanel(variants) {
  const slowest = d3.max(variants, (variant) => variant.time_us);
  const areNamesakes = variants.every(({ name }) => name === variants[0].name);
  /** @param {Variant} v */
  const account = (v) => [
    kernelLink(v, {}, h("span", { class: "name" }, h("b", {}, v.defines))),
    !areNamesakes && h("p", { class: "note" }, shortName(v.name)),
  ];
  /** @param {Variant} v */
  const time = ({ time_us }) => (time_us === null ? UNKNOWN : metered(microseconds(time_us), time_us / (slowest ?? 1)));
  /** @type {import("#table").Column<Variant>[]} */
  const columns = [
    { label: "#", kind: "rank", value: (v) => v.rank },
    { label: "Variant", kind: "wide", value: (v) => v.defines, show: account },
    { label: "Time", kind: "number", value: (v) => v.time_us, show: time },
    { label: "Bound", value: (v) => v.bound },
    {
      label: "Frontier",
      value: (v) => (slowest ? null : -v.pareto),
      show: (v) => v.pareto && badge("frontier", "good"),
    },
    { label: "Registers", kind: "number", value: (v) => v.regs },
    { label: "Spills", kind: "number", value: (v) => v.spill_bytes, show: spillCell },
    { label: "Shared", kind: "number", value: (v) => v.smem_total, show: (v) => bytes(v.smem_total) },
    { label: "Occupancy", kind: "number", value: (v) => v.occupancy_pct, show: (v) => percent(v.occupancy_pct) },
    { label: "Bank ways", kind: "number", value: (v) => v.bank_ways, show: (v) => count(v.bank_ways) },
  ];
  const note = slowest
    ? "The fastest first, by estimate. Time the first few to choose between those that are close."
    : "Those on the frontier are worth timing: no other is as good in occupancy, spills and accesses. With --grid they get times.";
  const known = columns.filter(({ value }) => variants.some((variant) => value(variant) !== null));
  const listing = table(known, variants, { search: { hint: "Search macros", text: (v) => v.defines } });
  return panel({ title: "Ranking", from: ["variants"], note }, listing);
}

/** @param {Datasets["variant_errors"][][]} failures The lines of each message. */
function failuresPanel(failures) {
  /** @param {Datasets["variant_errors"][]} lines */
  const show = (lines) => {
    const texts = lines.map(({ message }) => message);
    const gist = h("span", { class: "note" }, texts.find((text) => /error|fatal/.test(text)) ?? texts[0]);
    return h("details", {}, h("summary", {}, h("b", {}, lines[0].defines), " ", gist), h("pre", {}, texts.join("\n")));
  };
  const listing = table([{ label: "Variant", kind: "wide", value: ([first]) => first.defines, show }], failures, {
    id: "failed",
    pageRows: 10,
  });
  return panel({ title: "These do not run", from: ["variant_errors"] }, listing);
}

export function variantsView() {
  const kernels = d3.group(rows("variants"), (v) => [v.template, v.arch, v.device].filter(Boolean).join(" · "));
  const failures = [...d3.group(rows("variant_errors"), (line) => line.image_id).values()];
  const titles = [...kernels.keys()];
  const title = titles.find((title) => title === param("of")) ?? titles[0];
  const variants = kernels.get(title);
  const failed = failures.length > 0 && failuresPanel(failures);
  if (!variants) return failed;
  const [best] = variants;
  const slowest = d3.max(variants, (variant) => variant.time_us);
  const choose = (/** @type {string} */ of) => go(changed({ of, q: null }));
  return [
    titles.length > 1
      ? h(
          "div",
          { class: "title" },
          select(
            "Kernel",
            titles.map((it) => [it, it]),
            title,
            choose,
          ),
        )
      : h("div", { class: "title" }, h("h1", {}, title)),
    tiles([
      { label: "Variants", value: count(variants.length), note: failed && `${count(failures.length)} more do not run` },
      best.time_us !== null && { label: "Fastest", value: microseconds(best.time_us), note: best.defines },
      best.time_us !== null && {
        label: "Slowest",
        value: microseconds(slowest),
        note: `${((slowest ?? 0) / best.time_us).toFixed(1)} times as long`,
      },
      best.time_us === null && { label: "On the frontier", value: count(variants.filter((v) => v.pareto).length) },
    ]),
    plotPanel(variants),
    rankingPanel(variants),
    failed,
  ];
}
