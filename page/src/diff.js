// Two builds: what got worse, the other changes, then the instructions that differ.

import { changed, go, param } from "#address";
import { again, commandBox } from "#command";
import { rows } from "#data";
import { h } from "#dom";
import { count, hex, UNKNOWN, words } from "#format";
import { kernelName } from "#names";
import { badge, empty, noKernels, panel, tiles } from "#panel";
import { table } from "#table";

/** @typedef {Datasets["diff_changes"]} Change */
/** @typedef {Datasets["diff_steps"]} Step */

const STEPS_AT_ONCE = 1000;

/** @param {Change} change */
function chip({ metric, old, new: now, regression, note }) {
  const figure = (/** @type {Maybe<number>} */ n) => (n === null ? UNKNOWN : count(+n.toFixed(1)));
  const values = old === null && now === null ? "" : ` ${figure(old)} → ${figure(now)}`;
  const name = { code_hash: "code changed", occupancy_pct: "occupancy %" }[metric] ?? words(metric);
  return badge(`${name}${values}${note ? ` (${note})` : ""}`, regression ? "bad" : "");
}

/** @param {Step} step @param {number} index @param {Step[]} steps */
function stepRow({ hunk, change, old_pc, old_text, new_pc, new_text }, index, steps) {
  /** @param {Maybe<number>} pc @param {Maybe<string>} text @param {string} sign */
  const side = (pc, text, sign) =>
    h(
      "div",
      { class: text === null ? "row" : `row ${change}` },
      h("span", { class: "gutter" }, hex(pc)),
      h("span", { class: "text" }, text && sign, text),
    );
  const [minus, plus] = { same: ["  ", "  "], registers: ["~ ", "~ "] }[change] ?? ["- ", "+ "];
  return h(
    "div",
    { class: index && steps[index - 1].hunk !== hunk ? "step gap" : "step" },
    side(old_pc, old_text, minus),
    side(new_pc, new_text, plus),
  );
}

/** @param {Step[]} steps */
function instructionDiff(steps) {
  const list = h("div", { class: "code steps", tabindex: 0 });
  const showMore = () => {
    const from = list.childElementCount;
    list.append(...steps.slice(from, from + STEPS_AT_ONCE).map((step, at) => stepRow(step, from + at, steps)));
    more.hidden = list.childElementCount === steps.length;
  };
  const more = h("button", { class: "more", click: showMore }, "Show more");
  showMore();
  return [list, more];
}

/** @param {Change[]} changes */
const chips = (changes) => h("p", { class: "chips" }, changes.map(chip));

/** @param {Change[]} changes @param {Step[] | undefined} steps @param {boolean} isCut Whether `--top` left kernels out. */
function instructionsPanel(changes, steps, isCut) {
  const [{ name, arch, rank }] = changes;
  const isPaired = !changes.some(({ metric }) => ["added", "removed"].includes(metric));
  const absent =
    isCut && isPaired
      ? [
          h(
            "p",
            {},
            "Its instructions are not in this page. This writes one with all that differ, down to this kernel:",
          ),
          commandBox(again("diff", {}, "--top", String(rank), "-o", "changes.html")),
        ]
      : empty(isPaired ? "No instruction reads differently." : "Only one build has it.");
  const note = steps && "Old on the left, new on the right; ~ marks a change of registers alone.";
  return panel(
    { title: "Instructions", from: ["diff_steps"], note },
    h("div", { class: "title" }, h("h3", {}, kernelName(name)), badge(arch)),
    chips(changes),
    steps ? instructionDiff(steps) : absent,
  );
}

/** @param {string} title @param {string} id @param {Change[][]} members */
function changesPanel(title, id, members) {
  /** @param {Change[]} changes */
  const show = (changes) => [
    h("button", { class: "link", click: () => go(changed({ kernel: changes[0].rank })) }, kernelName(changes[0].name)),
    chips(changes),
  ];
  const listing = table(
    [
      { label: "Kernel", kind: "wide", value: ([first]) => first.name, show },
      { label: "Target", value: ([first]) => first.arch },
    ],
    members,
    {
      id,
      pageRows: 10,
      search: members.length > 10 ? { hint: "Search names", text: ([{ name }]) => name } : undefined,
    },
  );
  return members.length > 0 && panel({ title, from: ["diff_changes"] }, listing);
}

export function diffView() {
  const [summary] = rows("diff_summary");
  const worse = summary.regressed + summary.dropped;
  if (!(summary.matched + summary.added + summary.removed + worse)) {
    return panel({ title: "Changes", from: ["diff_summary"] }, noKernels());
  }
  const steps = d3.group(rows("diff_steps"), (step) => step.rank);
  const byRank = d3.group(rows("diff_changes"), (change) => change.rank);
  const kernels = [...byRank.values()];
  const wanted = byRank.get(Number(param("kernel")));
  const chosen = wanted ?? kernels.find(([{ rank }]) => steps.has(rank));
  const instructions = chosen && instructionsPanel(chosen, steps.get(chosen[0].rank), steps.size < summary.changed);
  instructions?.toggleAttribute("data-wanted", Boolean(wanted));
  const byIsWorse = d3.group(kernels, (changes) => changes.some((change) => change.regression));
  return [
    tiles([
      { label: "Kernels worse", value: count(worse), tone: worse > 0 && "bad" },
      { label: "Changed", value: count(summary.changed) },
      { label: "Identical", value: count(summary.identical) },
      { label: "Added", value: count(summary.added) },
      { label: "Removed", value: count(summary.removed) },
    ]),
    changesPanel("What got worse", "worse", byIsWorse.get(true) ?? []),
    changesPanel("Other changes", "other", byIsWorse.get(false) ?? []),
    instructions,
  ];
}
