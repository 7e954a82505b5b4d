// What a kernel's instructions do: their mix, their memory accesses and the roofline.

import { rows } from "#data";
import { h, responsive } from "#dom";
import { about, count, place, words } from "#format";
import { basisBadge, gpuFor } from "#gpus";
import { badge, empty, legend, panel } from "#panel";
import { table } from "#table";

/** @param {OfKernel} kernel */
export function mixPanel({ function_id }) {
  const mix = rows("mix", function_id);
  const y = (/** @type {Datasets["mix"]} */ row) => words(row.category);
  /** @param {number} width */
  const draw = (width) =>
    Plot.plot({
      width,
      height: 22 * mix.length + 8,
      marginTop: 0,
      marginLeft: 96,
      marginRight: 48,
      x: { axis: null },
      y: { domain: mix.map(y), tickSize: 0, label: null, padding: 0.3 },
      marks: [
        Plot.barX(mix, { x: "instrs", y, fill: "var(--hollow)", rx: 2 }),
        Plot.barX(mix, { x: "loop_instrs", y, fill: "var(--accent)", rx: 2 }),
        Plot.text(mix, {
          x: "instrs",
          y,
          text: (row) => count(row.instrs),
          textAnchor: "start",
          dx: 6,
          className: "counts",
        }),
      ],
    });
  const note = legend([
    ["accent", "in loops"],
    ["hollow", "outside"],
  ]);
  return panel(
    { title: "Instruction mix", from: ["mix"], note, span: 6 },
    mix.length ? responsive(draw) : empty("No instruction could be decoded."),
  );
}

/** @param {Kernel} kernel */
export function rooflinePanel(kernel) {
  const head = {
    title: "Roofline",
    from: /** @type {(keyof Datasets)[]} */ (["rooflines"]),
    note: basisBadge(kernel),
    span: 6,
  };
  const roof = rows("rooflines", kernel.function_id).find(({ gpu }) => gpu === gpuFor(kernel)?.name);
  if (!roof?.unit && roof) return panel(head, empty("The kernel does no floating-point work."));
  if (!roof?.peak_tflops || !roof.ridge_flops_per_byte) {
    const rate = roof?.unit === "fp8" ? "FP8 rate" : "peak rate";
    return panel(head, empty(`No ${rate} is known for this GPU.`));
  }
  const {
    peak_tflops: peak,
    ridge_flops_per_byte: ridge,
    flops_per_byte: intensity,
    attainable_tflops: attainable,
  } = roof;
  const [least, most] = [Math.min(ridge / 100, (intensity || ridge) / 3), Math.max(ridge * 20, (intensity ?? 0) * 3)];
  const line = [least, ridge, most].map((x) => [x, peak * Math.min(1, x / ridge)]);
  const point = intensity && attainable ? [[intensity, attainable]] : [];
  /** @param {number} low @param {number} high */
  const axis = (low, high) => {
    const ticks = d3.range(Math.ceil(Math.log10(low)), Math.log10(high)).map((power) => 10 ** power);
    return {
      type: /** @type {const} */ ("log"),
      domain: [low, high],
      ticks,
      tickFormat: about,
      tickSize: 0,
      grid: true,
    };
  };
  /** @param {number} width */
  const draw = (width) =>
    Plot.plot({
      width,
      height: 250,
      marginTop: 28,
      marginBottom: 40,
      x: { ...axis(least, most), label: "operations per byte" },
      y: { ...axis(line[0][1], peak * 2), label: "TFLOP/s" },
      marks: [
        Plot.areaY(line, { x: "0", y1: line[0][1], y2: "1", fill: "var(--accent)", fillOpacity: 0.12 }),
        Plot.line(line, { stroke: "var(--accent)" }),
        Plot.text([[most, peak]], {
          text: () => `${roof.unit?.replace("fp", "FP")} peak ${about(peak)}`,
          textAnchor: "end",
          dy: -10,
        }),
        Plot.ruleX(point, { x: "0", y1: line[0][1], y2: "1", strokeDasharray: "4 3", strokeOpacity: 0.7 }),
        Plot.dot(point, { r: 5, fill: "var(--text)", stroke: "var(--panel)" }),
      ],
    });
  const verdict = point.length
    ? `About ${about(intensity)} per byte: bound by ${roof.bound}, at ${about(attainable)} TFLOP/s if no cache helps.`
    : "The kernel's operations per byte cannot be told from its code.";
  return panel(head, responsive(draw), h("p", { class: "note" }, verdict));
}

/** @param {OfKernel} kernel @param {(pc: number) => void} reveal */
export function accessesPanel({ function_id }, reveal) {
  const accesses = rows("accesses", function_id);
  /** @param {Datasets["accesses"]} access */
  const excess = ({ per_request, ideal }) => per_request && ideal && per_request / ideal;
  /** @param {Datasets["accesses"]} access */
  const verdict = (access) => {
    const times = excess(access);
    if (!times) return badge(`unknown: ${access.unknown_cause}`);
    return times > 1 ? badge(`${about(times)}× the ideal`, times < 2 ? "warn" : "bad") : badge("ideal", "good");
  };
  const listing = table(
    [
      {
        label: "Where",
        value: place,
        show: (a) => h("button", { class: "link", click: () => reveal(a.pc) }, place(a)),
      },
      { label: "Space", value: (a) => a.space },
      { label: "Opcode", value: (a) => a.opcode },
      { label: "Bytes", kind: "number", value: (a) => a.width },
      { label: "Instructions", kind: "number", value: (a) => a.instrs },
      { label: "Loop depth", kind: "number", value: (a) => a.loop_depth },
      { label: "Per request", kind: "number", value: (a) => a.per_request, show: (a) => about(a.per_request) },
      { label: "Cost", value: excess, show: verdict },
    ],
    accesses,
    { id: "accesses", pageRows: 10 },
  );
  return panel(
    {
      title: "Memory accesses",
      from: ["accesses"],
      note: "What one warp's request takes: wavefronts of shared memory, or 32-byte sectors of global memory.",
    },
    accesses.length ? listing : empty("The kernel has no shared or global access."),
  );
}
