// The GPU that every what-if is about.

import { amend, param } from "#address";
import { rows } from "#data";
import { h } from "#dom";
import { badge } from "#panel";

export const gpus = rows("gpus");
const targets = rows("targets");
const ownArch = new Map(targets.filter((t) => t.is_own).map((t) => [t.target, t.device]));
const firstOfArch = d3.rollup(
  gpus,
  ([first]) => first,
  (gpu) => gpu.arch,
);
const fits = new Map(rows("fits").map((fit) => [launchKey(fit.device, fit), fit]));
const byName = d3.index(gpus, (gpu) => gpu.name);

export const chosenGpu = () => byName.get(param("gpu") ?? "");

/** @param {string | undefined} device @param {Pick<Kernel, "regs" | "block" | "smem_total" | "barriers" | "launch_limits">} launch */
function launchKey(device, { regs, block, smem_total, barriers, launch_limits }) {
  return `${device} ${regs} ${block} ${smem_total} ${barriers} ${launch_limits}`;
}

/** The chosen GPU, else one of the architecture that the kernel was built for. @param {Kernel} kernel */
export const gpuFor = (kernel) => chosenGpu() ?? firstOfArch.get(ownArch.get(kernel.arch) ?? "");

/** @param {Kernel} kernel */
export const fitOf = (kernel) => fits.get(launchKey(gpuFor(kernel)?.arch, kernel));

/** @param {Kernel} kernel */
export const isNative = (kernel) =>
  targets.some((t) => t.is_native && t.target === kernel.arch && t.device === gpuFor(kernel)?.arch);

/** @param {Kernel} kernel */
export function basisBadge(kernel) {
  const gpu = gpuFor(kernel);
  return gpu && (isNative(kernel) ? badge(`native on ${gpu.name}`, "good") : badge(`projected on ${gpu.name}`, "warn"));
}

/** @param {() => void} changed */
export function gpuSelector(changed) {
  const groups = d3.groups(gpus, (gpu) => `${gpu.generation} · ${gpu.arch}`);
  const change = () => {
    amend({ gpu: select.value });
    changed();
  };
  const select = h(
    "select",
    { change, "aria-label": "GPU" },
    h("option", { value: "" }, "GPU: as built"),
    groups.map(([label, members]) =>
      h(
        "optgroup",
        { label },
        members.map(({ name }) => h("option", {}, name)),
      ),
    ),
  );
  return select;
}
