// Source lines beside the SASS that they became. Choosing either marks the other.

import { page, rows } from "#data";
import { fill, h, whenLaidOut } from "#dom";
import { findingList } from "#findings";
import { count, counted, hex, percent, place, words } from "#format";
import { panel } from "#panel";
import { isSameLine, sassPane, sourcePane } from "#panes";

/** @typedef {import("#cursor").Cursor} Cursor */

/** Buttons to the spill before and the one after, which go round at the ends. @param {Instruction[]} code @param {Cursor} cursor */
function spillWalk(code, cursor) {
  const spills = d3.range(code.length).filter((index) => code[index].is_spill);
  if (!spills.length) return undefined;
  const previous = () => cursor.move(spills.findLast((index) => index < cursor.index) ?? spills[spills.length - 1]);
  const next = () => cursor.move(spills.find((index) => index > cursor.index) ?? spills[0]);
  const position = h("output", { class: "bad" });
  cursor.follow(() => {
    const nth = spills.indexOf(cursor.index) + 1;
    fill(position, nth ? `Spill ${count(nth)} of ${count(spills.length)}` : counted(spills.length, "spill"));
  });
  const element = h(
    "span",
    { class: "walk" },
    position,
    h("button", { class: "quiet", click: previous, title: "Or press P", "aria-label": "Previous spill" }, "↑"),
    h("button", { class: "quiet", click: next, title: "Or press N", "aria-label": "Next spill" }, "↓"),
  );
  return { element, previous, next };
}

/** All that is known of an instruction, in full. @param {Instruction} instruction */
function describe(instruction) {
  const { pc, text, live_regs, loop_depth, executed, share_pct, stall_reason, is_measured } = instruction;
  const facts = [
    instruction.line !== null && place(instruction),
    live_regs !== null && `${live_regs} live`,
    loop_depth && `loop depth ${loop_depth}`,
    executed !== null && `warps execute it ${counted(executed, "time")}`,
    share_pct && `${percent(share_pct)} of the ${is_measured ? "stall samples" : "estimated time"}`,
    stall_reason && `mostly ${words(stall_reason)}`,
  ];
  const code = h("code", {}, `${hex(pc)} ${text ?? "(unknown)"}`);
  return h("p", {}, code, " ", h("span", { class: "note" }, facts.filter(Boolean).join(" · ")));
}

/** @param {Instruction[]} code */
function advice(code) {
  const files = new Set(code.flatMap(({ source_file }) => source_file ?? []));
  if (!files.size) return "Build with -lineinfo to see source lines.";
  const hasText = [...files].some((file) => Object.hasOwn(page.sources, file));
  return hasText
    ? "Choose a line or an instruction to see the other."
    : "To see the source here, name its folder with --source-root.";
}

/** @param {OfKernel} kernel @param {Instruction[]} code @param {Cursor} cursor */
export function listingPanel({ function_id }, code, cursor) {
  const findings = rows("findings", function_id);
  const [walk, chosen] = [spillWalk(code, cursor), h("div", { class: "chosen", role: "status" })];
  const panes = h("div", { class: "panes" }, sourcePane(code, cursor), sassPane(code, cursor));
  const element = panel(
    { title: "Source and SASS", from: ["code", "samples", "executions"], note: advice(code), tools: walk?.element },
    panes,
    chosen,
  );
  element.toggleAttribute("data-wanted", cursor.isNamed);
  element.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, repeat }) => {
    if (ctrlKey || metaKey || altKey || repeat) return;
    if (key.toLowerCase() === "n") walk?.next();
    if (key.toLowerCase() === "p") walk?.previous();
  });
  cursor.follow((reveals) => {
    const instruction = code[cursor.index];
    const here = findings.filter((finding) =>
      finding.pc === null ? isSameLine(finding, instruction) : finding.pc === instruction.pc,
    );
    fill(chosen, describe(instruction), here.length > 0 && findingList(here));
    if (!reveals) return;
    element.scrollIntoView({ block: "nearest" });
    /** @type {HTMLElement} */ (panes.lastElementChild).focus({ preventScroll: true });
  });
  whenLaidOut(() => cursor.glide(cursor.index));
  return element;
}
