// Occupancy against block size, registers and shared memory, each with the others held still.

import { rows } from "#data";
import { h, responsive } from "#dom";
import { bytes, percent } from "#format";
import { basisBadge, fitOf, gpuFor } from "#gpus";
import { empty, panel } from "#panel";

/** @param {Kernel} kernel */
export function occupancyPanel(kernel) {
  const head = {
    title: "Occupancy",
    from: /** @type {(keyof Datasets)[]} */ (["sweeps", "cliffs"]),
    note: basisBadge(kernel),
  };
  const [device, fit] = [gpuFor(kernel)?.arch, fitOf(kernel)];
  if (!fit) return panel(head, empty("Occupancy cannot be told for this kernel."));
  const sweeps = rows("sweeps", kernel.function_id).filter((point) => point.device === device);
  const cliffs = rows("cliffs", kernel.function_id).filter((cliff) => cliff.device === device);

  /** @param {string} resource @param {string} title @param {number} now @param {number} step @param {(n: number) => string} format */
  const figure = (resource, title, now, step, format) => {
    const points = sweeps.filter((point) => point.resource === resource);
    const edges = cliffs.filter((cliff) => cliff.resource === resource);
    const end = Math.max(now, d3.max(points, (point) => point.amount) ?? 0);
    const at = { x: "amount", y: "occupancy_pct" };
    // Each point is the last amount that gives its occupancy.
    const steps = { ...at, curve: /** @type {const} */ ("step-before") };
    const curve = [{ ...points[0], amount: 0 }, ...points];
    /** @param {number} width */
    const draw = (width) =>
      Plot.plot({
        width,
        height: 170,
        marginLeft: 38,
        x: {
          domain: [0, end],
          ticks: d3.range(0, end + 1, step * Math.ceil(end / step / 5)),
          tickFormat: format,
          label: null,
        },
        y: { domain: [0, 100], ticks: [0, 25, 50, 75, 100], tickFormat: percent, tickSize: 0, label: null, grid: true },
        marks: [
          Plot.areaY(curve, { ...steps, fill: "var(--accent)", fillOpacity: 0.12 }),
          Plot.lineY(curve, { ...steps, stroke: "var(--accent)" }),
          Plot.ruleX([now], { strokeDasharray: "4 3", strokeOpacity: 0.7 }),
          Plot.dot(edges, {
            ...at,
            r: 4,
            stroke: "var(--panel)",
            fill: (cliff) => (cliff.kind === "gain" ? "var(--good)" : "var(--bad)"),
          }),
          Plot.dot([{ amount: now, occupancy_pct: fit.occupancy_pct }], {
            ...at,
            r: 4.5,
            fill: "var(--text)",
            stroke: "var(--panel)",
          }),
          Plot.tip(
            points,
            Plot.pointerX({ ...at, title: (point) => `${percent(point.occupancy_pct)} at ${format(point.amount)}` }),
          ),
        ],
      });
    const notes = edges.map(({ kind, summary }) =>
      h("p", { class: kind === "gain" ? "good" : "bad" }, kind === "gain" ? "▲ " : "▼ ", summary),
    );
    return h("figure", {}, h("figcaption", {}, title, h("b", {}, format(now))), responsive(draw), notes);
  };
  return panel(
    head,
    h(
      "div",
      { class: "figures" },
      figure("threads", kernel.threads ? "Block size" : "Block size (assumed)", fit.block, 64, String),
      figure("registers", "Registers", fit.regs, 64, String),
      figure("shared_memory", "Shared memory", fit.smem_total, 16 << 10, (n) => bytes(n).replace(".0 ", " ")),
    ),
  );
}
