// The estimated time of a launch, and the resources that bound it.

import { rows } from "#data";
import { h } from "#dom";
import { about, bytes, compact, microseconds, UNKNOWN } from "#format";
import { chosenGpu } from "#gpus";
import { fileLabel } from "#names";
import { badge, kernelLink, meter, metered, panel } from "#panel";
import { table } from "#table";

/** @typedef {Datasets["estimates"]} Estimate */

/** What each resource is. @param {Estimate} estimate @returns {Record<Resource, string>} */
const resourcesOf = ({ instructions, l2_bytes, dram_bytes }) => ({
  issue: `issue slots for ${compact(instructions ?? 0)} instructions`,
  alu: "integer and logic pipe",
  fma: "multiplier pipe",
  fp64: "FP64 pipe",
  special: "special functions",
  tensor: "tensor cores",
  l1: "shared memory and L1",
  constant: "constant cache",
  l2: `${bytes(l2_bytes)} to and from L2`,
  dram: `${bytes(dram_bytes)} to and from DRAM`,
  atomic: "atomics on the busiest part of L2",
  barrier: "barriers",
  fetch: "instruction cache misses",
  dispatch: "starting blocks",
  latency: "waits that nothing hides",
});

/** A kernel's estimates, first that for the chosen GPU, then the native ones. @param {OfKernel} kernel */
export const estimatesOf = ({ function_id }) =>
  d3.sort(
    rows("estimates", function_id),
    (estimate) => estimate.device !== chosenGpu()?.name,
    (estimate) => !estimate.is_native,
  );

/** @param {Estimate} estimate */
const basis = ({ is_native, calibration, time_us }) =>
  time_us !== null && calibration !== "measured" && badge(is_native ? "extrapolated" : "projected", "warn");

/** A bar for each resource that takes a hundredth of the time, full at all of it. @param {Estimate} estimate @param {number} time */
function bounds(estimate, time) {
  const resources = /** @type {[Resource, string][]} */ (Object.entries(resourcesOf(estimate)));
  const timed = resources.map(([name, what]) => ({ name, what, us: estimate[`${name}_us`] ?? 0 }));
  const lines = d3
    .sort(timed, ({ us }) => -us)
    .filter(({ us }) => us >= time / 100)
    .map(({ name, what, us }) =>
      h(
        "li",
        { class: name === estimate.bound && "bound" },
        h("b", {}, name),
        meter(us / time),
        h("span", { class: "number" }, microseconds(us)),
        h("span", { class: "note" }, what),
      ),
    );
  return h("ul", { class: "bounds" }, lines);
}

/** @param {Estimate} estimate */
function figure(estimate) {
  const { device, time_us, least_time_us, most_time_us, bound, grid_shape, block_shape, waves } = estimate;
  const verdict =
    time_us === null ? `No time on ${device}` : `About ${microseconds(time_us)} on ${device}, bound by ${bound}`;
  const facts = [
    grid_shape && block_shape && `Grid ${grid_shape}; block ${block_shape}; ${about(waves)} waves.`,
    least_time_us !== null &&
      `Its data decides between ${microseconds(least_time_us)} and ${microseconds(most_time_us)}.`,
  ];
  return h(
    "figure",
    {},
    h("figcaption", {}, h("b", {}, verdict), basis(estimate)),
    h("p", { class: "note" }, facts.filter(Boolean).join(" ")),
    time_us === null ? h("p", { class: "warning warn" }, estimate.unknown_reason) : bounds(estimate, time_us),
  );
}

/** Nothing, if the kernel has no estimate. @param {OfKernel} kernel */
export function estimatePanel(kernel) {
  const [estimates, gpu] = [estimatesOf(kernel), chosenGpu()?.name];
  const note = [
    "Each bar is what one resource alone would take. A full one is the whole time.",
    gpu && gpu !== estimates[0]?.device && `There is none for ${gpu}; name it in --device.`,
  ];
  return (
    estimates.length > 0 &&
    panel(
      { title: "Estimate", from: ["estimates"], note: note.filter(Boolean).join(" ") },
      h("div", { class: "estimates" }, estimates.map(figure)),
    )
  );
}

export function estimatesView() {
  const estimates = rows("estimates");
  const longest = d3.max(estimates, (estimate) => estimate.time_us) ?? 1;
  /** @param {Estimate} estimate */
  const time = ({ time_us }) => (time_us === null ? UNKNOWN : metered(microseconds(time_us), time_us / longest));
  /** @param {Estimate} estimate */
  const account = (estimate) => [kernelLink(estimate), h("p", { class: "note" }, estimate.unknown_reason)];
  const listing = table(
    [
      { label: "Kernel", kind: "wide", value: (e) => e.name, show: account },
      { label: "Time", kind: "number", value: (e) => e.time_us, show: time },
      { label: "Bound", value: (e) => e.bound },
      { label: "GPU", value: (e) => e.device, show: (e) => [e.device, " ", basis(e)] },
      { label: "Target", value: (e) => e.arch },
      { label: "File", value: (e) => e.path, show: (e) => fileLabel(e.path) },
    ],
    estimates,
    { search: { hint: "Search names, GPUs and bounds", text: (e) => `${e.name} ${e.device} ${e.bound ?? ""}` } },
  );
  return panel({ title: "Estimates", from: ["estimates"], note: "The longest first." }, listing);
}
