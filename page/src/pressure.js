// Live registers along the code, with loops and spills beneath.

import { rows } from "#data";
import { fill, h, responsive } from "#dom";
import { count, counted, hex, place } from "#format";
import { empty, legend, panel } from "#panel";

const [HEIGHT, LANE_HEIGHT, MOST_LANES] = [280, 11, 4];

/** @param {Pick<Kernel, "function_id" | "regs">} kernel @param {Instruction[]} code @param {import("#cursor").Cursor} cursor */
export function pressurePanel(kernel, code, cursor) {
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
  const allocated = kernel.regs === null ? [] : [kernel.regs];
  // The lanes lie below 0 on the scale of registers.
  const lane = (top * LANE_HEIGHT) / (HEIGHT - 90);
  const lanes = 1.6 + (d3.max(loops, (loop) => loop.depth) ?? 0);
  const end = code[code.length - 1].pc + 16;

  const [marker, caption] = [h("i", { class: "marker" }), h("span", { class: "reading" })];
  /** @type {(pc: number) => number} */
  let xOf = () => 0;
  const mark = () => {
    const instruction = code[cursor.index];
    marker.style.left = `${xOf(instruction.pc)}px`;
    fill(caption, `${count(instruction.live_regs)} live at 0x${hex(instruction.pc)}`);
  };
  cursor.follow(mark);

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
        Plot.ruleY(allocated, { strokeDasharray: "4 3", strokeOpacity: 0.7 }),
        Plot.text(allocated, {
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
    xOf = (pc) => chart.scale("x")?.apply(pc);
    mark();
    /** @param {Event} event */
    const click = (event) => {
      const pc = chart.scale("x")?.invert?.(d3.pointer(event, chart)[0]);
      // Among the spills' marks, it is the nearest spill that is meant.
      const isBelow = chart.scale("y")?.invert?.(d3.pointer(event, chart)[1]) < 0 && spills.length > 0;
      cursor.move(cursor.indexOf(d3.least(isBelow ? spills : points, (i) => Math.abs(i.pc - pc))?.pc ?? pc));
    };
    const box = h("div", { class: "pressure", click }, chart, marker);
    // Plot would pin its tip at a press, and then follow the pointer no more.
    box.addEventListener("pointerdown", (event) => event.stopPropagation(), { capture: true });
    return box;
  };
  const link = h("button", { class: "link", click: () => cursor.reveal(peak.pc) }, place(peak));
  return panel(
    head,
    responsive(draw),
    h("p", { class: "note" }, `Peak of ${peak.live_regs} at `, link, ". Click the curve to move the marker: ", caption),
  );
}
