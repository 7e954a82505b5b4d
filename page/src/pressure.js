// Live registers along the code, with loops and spills beneath.

import { rows } from "#data";
import { h, responsive } from "#dom";
import { counted, hex, place } from "#format";
import { empty, legend, panel } from "#panel";

const [HEIGHT, LANE_HEIGHT, MOST_LANES] = [280, 11, 4];

/** @param {Kernel} kernel @param {Instruction[]} code @param {(pc: number) => void} reveal */
export function pressurePanel(kernel, code, reveal) {
  const key = legend([
    ["accent", "live registers"],
    ["bad", "spills"],
    ["doubt", "loops"],
  ]);
  const head = {
    title: "Register pressure",
    from: /** @type {(keyof Datasets)[]} */ (["code", "loops"]),
    note: key,
    span: 8,
  };
  const peak = d3.greatest(code, (instruction) => instruction.live_regs ?? -1);
  if (!peak?.live_regs) return panel(head, empty("Pressure is unknown: the code could not be followed."));
  const loops = rows("loops", kernel.function_id).filter((loop) => loop.depth <= MOST_LANES);
  const top = Math.max(peak.live_regs, kernel.regs ?? 0);
  // The lanes lie below 0 on the scale of registers.
  const lane = (top * LANE_HEIGHT) / (HEIGHT - 90);
  const lanes = 1.6 + (d3.max(loops, (loop) => loop.depth) ?? 0);
  const end = code[code.length - 1].pc + 16;

  /** @param {number} width */
  const draw = (width) => {
    // One point for each pixel, the highest there, so that a long kernel is as quick as a short one.
    const pixel = (/** @type {Instruction} */ { pc }) => Math.floor((pc * width) / end);
    const points = d3.groups(code, pixel).map(([, run]) => d3.greatest(run, (i) => i.live_regs ?? -1) ?? run[0]);
    const spills = d3
      .groups(
        code.filter((i) => i.is_spill),
        pixel,
      )
      .map(([, [first]]) => first);
    const describe = (/** @type {Instruction} */ i) => `${i.live_regs} live at ${place(i)}\n${i.text}`;
    const step = 2 ** Math.max(4, Math.ceil(Math.log2((end * 80) / width)));
    const chart = Plot.plot({
      width,
      height: HEIGHT,
      marginLeft: 32,
      marginTop: 24,
      x: { domain: [0, end], ticks: d3.range(0, end, step), tickFormat: hex, label: null },
      y: {
        domain: [-lanes * lane, top],
        ticks: d3.ticks(0, top, 5).filter(Number.isInteger),
        tickFormat: "d",
        tickSize: 0,
        label: null,
        grid: true,
      },
      marks: [
        Plot.areaY(points, { x: "pc", y: "live_regs", curve: "step-after", fill: "var(--accent)", fillOpacity: 0.16 }),
        Plot.lineY(points, {
          x: "pc",
          y: "live_regs",
          curve: "step-after",
          stroke: "var(--accent)",
          strokeWidth: 1.25,
        }),
        Plot.ruleY([kernel.regs], { strokeDasharray: "4 3", strokeOpacity: 0.7 }),
        Plot.text([kernel.regs], {
          y: (regs) => regs,
          text: (regs) => `${regs} allocated`,
          frameAnchor: "right",
          fill: "currentColor",
          stroke: "var(--panel)",
          dy: -10,
        }),
        Plot.dot([peak], { x: "pc", y: "live_regs", fill: "var(--accent)", stroke: "var(--panel)", r: 4.5 }),
        Plot.ruleX(spills, { x: "pc", y1: -0.35 * lane, y2: -1.25 * lane, stroke: "var(--bad)", className: "spills" }),
        Plot.rect(loops, {
          x1: "start_pc",
          x2: "end_pc",
          y1: (loop) => -(loop.depth + 0.65) * lane,
          y2: (loop) => -(loop.depth + 1.25) * lane,
          fill: "var(--doubt)",
          rx: 3,
          title: (loop) => `Loop of ${counted(loop.instrs, "instruction")} ${place(loop)}`,
          className: "loops",
        }),
        Plot.tip(points, Plot.pointerX({ x: "pc", y: "live_regs", title: describe, lineWidth: 40 })),
      ],
    });
    chart.addEventListener("click", () => chart.value && reveal(chart.value.pc));
    return chart;
  };
  const link = h("button", { class: "link", click: () => reveal(peak.pc) }, place(peak));
  return panel(
    head,
    responsive(draw, { style: `min-height: ${HEIGHT}px` }),
    h("p", { class: "note" }, `Peak of ${peak.live_regs} at `, link, ". Click the curve to see its instructions."),
  );
}
