// Each launch where and when it ran, in a lane for each stream.

import { amend, go, param } from "#address";
import { rows } from "#data";
import { fill, h, mount, responsive } from "#dom";
import { count, nanoseconds } from "#format";
import { shortName, shortPath } from "#names";
import { empty, kernelHref, panel } from "#panel";

/** @typedef {Datasets["timeline"] & {lane: string}} Span */

const [LANE_HEIGHT, AXIS_HEIGHT, HUES] = [44, 24, 8];

/** The longest kernels each have a colour. @param {number} rank */
export const hueOf = (rank) => `var(--hue-${rank <= HUES ? rank - 1 : "none"})`;

/** The launches, each with a name for its lane that has only what differs between lanes. @returns {Span[]} */
function spans() {
  const all = rows("timeline");
  const varies = (/** @type {keyof Datasets["timeline"]} */ key) => all.some((span) => span[key] !== all[0][key]);
  const [paths, processes, devices] = [varies("path"), varies("process"), varies("device")];
  return all.map((span) => {
    const parts = [
      paths && shortPath(span.path),
      processes && `rank ${span.process}`,
      devices ? `GPU ${span.device}` : span.gpu,
      span.stream !== null && `stream ${span.stream}`,
    ];
    return { ...span, lane: parts.filter(Boolean).join(" · ") };
  });
}

/** Of the spans that start in one pixel, the longest stands for all. @param {Span[]} all @param {number} from @param {number} to @param {number} width */
function inSight(all, from, to, width) {
  const pixel = (/** @type {Span} */ span) =>
    `${span.lane} ${Math.floor((width * (span.start_ns - from)) / (to - from))}`;
  const groups = d3.group(
    all.filter((span) => span.end_ns >= from && span.start_ns <= to),
    pixel,
  );
  return [...groups.values()].map((alike) => d3.greatest(alike, (span) => span.end_ns - span.start_ns) ?? alike[0]);
}

/** @param {Datasets["hot"][]} hot */
export function timelinePanel(hot) {
  const all = spans();
  const head = { title: "Timeline", from: /** @type {(keyof Datasets)[]} */ (["timeline"]) };
  if (!all.length) return panel(head, empty("The profile does not say when each launch began."));
  const [lanes, ranks] = [[...new Set(all.map((span) => span.lane))], d3.index(hot, (ran) => ran.rank)];
  const end = Math.max(1, d3.max(all, (span) => span.end_ns) ?? 0);
  const hint = "Drag to zoom in, and click a launch to open its kernel.";
  const [box, caption] = [h("div"), h("p", { class: "note caption" }, hint)];

  const range = () => {
    const [from, to] = [Number(param("from")) || 0, Number(param("to")) || end];
    return from < to ? [from, to] : [0, end];
  };
  /** @param {number} from @param {number} to */
  const zoom = (from, to) => {
    const length = Math.min(end, Math.max(100, to - from));
    const start = Math.max(0, Math.min(from, end - length));
    amend(length < end ? { from: Math.round(start), to: Math.round(start + length) } : { from: null, to: null });
    mount(box, responsive(draw));
  };

  /** @param {number} width */
  function draw(width) {
    const [from, to] = range();
    const shown = inSight(all, from, to, width);
    const [height, perPixel] = [lanes.length * LANE_HEIGHT, (to - from) / width];
    const top = (/** @type {string} */ lane) => lanes.indexOf(lane) * LANE_HEIGHT;
    const ticks = d3.ticks(from, to - 60 * perPixel, width / 130);
    const chart = Plot.plot({
      width,
      height: height + AXIS_HEIGHT,
      margin: 0,
      marginBottom: AXIS_HEIGHT,
      x: { domain: [from, to], axis: null },
      y: { type: "identity", axis: null },
      color: { type: "identity" },
      marks: [
        Plot.gridX(ticks, { y1: 0, y2: height }),
        Plot.axisX(ticks, { tickFormat: tick(to), textAnchor: "start", label: null }),
        Plot.text(lanes, { y: (lane) => top(lane) + 9, text: String, frameAnchor: "left", dx: 2 }),
        Plot.rect(shown, {
          x1: "start_ns",
          x2: (span) => Math.max(span.end_ns, span.start_ns + 1.5 * perPixel),
          y1: (span) => top(span.lane) + 18,
          y2: (span) => top(span.lane) + LANE_HEIGHT - 2,
          fill: (span) => hueOf(span.rank),
          clip: true,
          className: "launches",
        }),
      ],
    });
    /** The launch under the pointer, or within a few pixels of it. @param {Event} event */
    const pointedAt = (event) => {
      const [x, y] = d3.pointer(
        event instanceof MouseEvent ? event : /** @type {TouchEvent} */ (event).changedTouches[0],
        chart,
      );
      const time = from + x * perPixel;
      const distance = (/** @type {Span} */ span) => Math.max(span.start_ns - time, time - span.end_ns, 0);
      const near = shown.filter(
        (span) => span.lane === lanes[Math.floor(y / LANE_HEIGHT)] && distance(span) < 5 * perPixel,
      );
      const span = d3.least(near, distance);
      const ran = span && ranks.get(span.rank);
      return span && ran && { span, ran };
    };
    const brush = d3.brushX().extent([
      [0, 0],
      [width, height],
    ]);
    brush.on("end", ({ selection, sourceEvent }) => {
      if (selection && selection[1] - selection[0] > 3)
        return zoom(from + selection[0] * perPixel, from + selection[1] * perPixel);
      const target = pointedAt(sourceEvent);
      if (target) go(kernelHref(target.ran));
    });
    d3.select(chart).append("g").call(brush);
    chart.addEventListener("pointermove", (event) => {
      const target = pointedAt(event);
      fill(caption, target ? describe(target.span, target.ran) : hint);
    });
    return chart;
  }

  /** Moves each end by a share of the range. @param {string} label @param {string} sign @param {number} left @param {number} right */
  const button = (label, sign, left, right) => {
    const click = () => {
      const [from, to] = range();
      zoom(from + left * (to - from), to + right * (to - from));
    };
    return h("button", { class: "quiet", click, "aria-label": label, title: label }, sign);
  };
  const tools = h(
    "span",
    { class: "walk" },
    button("Earlier", "←", -0.5, -0.5),
    button("Later", "→", 0.5, 0.5),
    button("Zoom in", "+", 0.25, -0.25),
    button("Zoom out", "−", -0.5, 0.5),
    h("button", { class: "quiet", click: () => zoom(0, end) }, "All"),
  );
  const most = d3.max(all, (span) => span.launches) ?? 1;
  const note = most > 1 && `Each bar stands for up to ${count(most)} launches, in the colour of the longest.`;
  fill(box, responsive(draw));
  return panel({ ...head, note, tools }, box, caption);
}

/** Times in the unit of the last, with all the digits that tell ticks apart. @param {number} to */
function tick(to) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, to)) / 3));
  return (/** @type {number} */ ns) => `${+(ns / 1000 ** unit).toFixed(9)} ${["ns", "µs", "ms", "s"][unit]}`;
}

/** @param {Span} span @param {Datasets["hot"]} ran */
function describe({ start_ns, end_ns }, { rank, name }) {
  return `${nanoseconds(end_ns - start_ns)} at ${nanoseconds(start_ns)}: #${rank} ${shortName(name)}`;
}
