// What is known of a function whose code is not in the page, and the command that shows the rest.

import { again, commandBox, exactly } from "#command";
import { has, page, rows } from "#data";
import { h } from "#dom";
import { estimatePanel } from "#estimates";
import { findingList } from "#findings";
import { bytes, smOf } from "#format";
import { launchesPanel } from "#hot";
import { fileLabel } from "#names";
import { panel } from "#panel";

/** @typedef {import("#panel").Named} Named */

/** Why there is no more here, and what gives more. @param {Named} named @param {boolean} isListed @param {Datasets["sizes"][]} copies */
function wayOn({ name, arch }, isListed, copies) {
  if (page.command === "tune") {
    return ["This page has the code of the best variants only.", again("tune", {}, "--all", "-o", "variants.html")];
  }
  const built = copies.filter((copy) => copy.arch.startsWith("sm_"));
  const isPtx = !isListed && (copies.length ? !built.length : arch?.startsWith("compute_"));
  const only = { "--kernel": exactly(name), ...(arch?.startsWith("sm_") && { "--arch": arch }) };
  const asText = { ...only, "--source-root": null };
  if (isPtx) return ["It is here only as PTX, which has no page. This lists its findings:", again("advise", asText)];
  if (built.length && !built[0].is_kernel) {
    return ["It is a device function, which has no page. This lists its code:", again("sass", asText)];
  }
  if (!isListed && has("hot")) return ["It did not run in the profile. A report without the profile has its page."];
  return ["Its code is not in this page. This writes a page that has it:", again("report", only, "-o", "kernel.html")];
}

/** @param {Datasets["sizes"][]} copies */
function copiesPanel(copies) {
  const line = (/** @type {Datasets["sizes"]} */ { path, arch, file_size, size }) =>
    h("li", {}, h("span", {}, arch), fileLabel(path), `${bytes(file_size)} in the file, ${bytes(size)} unpacked`);
  const sorted = d3.sort(
    copies,
    (copy) => copy.path,
    (copy) => smOf(copy.arch),
  );
  return panel({ title: "Copies", from: ["sizes"] }, h("ul", { class: "copies" }, sorted.map(line)));
}

/** @param {Named} named @param {Kernel | undefined} kernel */
export function briefPanels(named, kernel) {
  const ran = kernel ? undefined : rows("hot").find(({ name }) => name === named.name);
  if (ran) return launchesPanel(ran);
  const copies = rows("sizes").filter(({ name }) => name === named.name);
  const findings = typeof named.function_id === "number" ? rows("findings", named.function_id) : [];
  const [why, command] = wayOn(named, Boolean(kernel), copies);
  return [
    h("section", { class: "panel", "aria-label": "Detail" }, h("p", {}, why), command && commandBox(command)),
    kernel && estimatePanel(kernel),
    findings.length > 0 && panel({ title: "Findings", from: ["findings"] }, findingList(findings)),
    copies.length > 0 && copiesPanel(copies),
  ];
}
