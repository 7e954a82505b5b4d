// The two panes of a listing. Figures stand to the left of the code, so that a long line hides none.

import { page } from "#data";
import { fill, h } from "#dom";
import { compact, counted, fileName, hex, percent, words } from "#format";

/** @typedef {import("#cursor").Cursor} Cursor */

const [ROW_HEIGHT, ROWS_IN_SIGHT] = [20, 18];

/** @param {Located} a @param {Located} b */
export const isSameLine = (a, b) => a.line !== null && a.line === b.line && a.source_file === b.source_file;

/** The figures that this code has: their headings, and their cells for some of its instructions. @param {Instruction[]} code */
function figuresOf(code) {
  const [isCounted, isTimed] = [code.some((i) => i.executed !== null), code.some((i) => i.share_pct !== null)];
  const [share, basis] = code[0].is_measured ? ["stalls", "measured"] : ["time", "estimated"];
  const headings = () => [
    h("span", { class: "live", title: "Live registers" }, "live"),
    isCounted && h("span", { class: "executed", title: `Instructions that warps execute, ${basis}` }, "executed"),
    isTimed && h("span", { class: "share", title: `The ${basis} share of the function's ${share}` }, share),
  ];
  /** @param {Instruction[]} some */
  const cells = (some) => {
    const [executed, pct] = [d3.sum(some, (i) => i.executed), d3.sum(some, (i) => i.share_pct)];
    return [
      h(
        "span",
        { class: "live" },
        d3.max(some, (i) => i.live_regs),
      ),
      isCounted && h("span", { class: "executed" }, some.some((i) => i.executed !== null) && compact(executed)),
      isTimed && h("span", { class: "share", style: `--heat: ${Math.sqrt(pct / 100)}` }, pct >= 0.05 && percent(pct)),
    ];
  };
  return { headings, cells };
}

/** Why warps waited at these instructions, if they did so notably. @param {Instruction[]} some */
function stallReason(some) {
  const reason = d3.greatest(some, (instruction) => instruction.stall_pct ?? 0)?.stall_reason;
  return reason && d3.sum(some, (i) => i.stall_pct) >= 5 && h("span", { class: "remark" }, words(reason));
}

/** What wraps stays to the right of the line's indentation. @param {string} text */
const sourceText = (text) =>
  h("span", { class: "text", style: `--indent: ${Math.max(0, text.search(/\S/))}ch` }, text.trim());

/** @param {HTMLElement} pane @param {number} top @param {number} height */
function bringIntoSight(pane, top, height) {
  const below = top - pane.scrollTop;
  if (below < ROW_HEIGHT || below + height > pane.clientHeight) pane.scrollTop = top - 7 * ROW_HEIGHT;
}

/** Nothing, if the code has no line table. @param {Instruction[]} code @param {Cursor} cursor */
export function sourcePane(code, cursor) {
  const figures = figuresOf(code);
  /** @type {(Located & {element: HTMLElement})[]} */
  const lines = [];

  /** @param {string} file @param {Instruction[]} inFile */
  function linesOf(file, inFile) {
    const byLine = d3.group(inFile, (instruction) => instruction.line ?? 0);
    const texts = Object.hasOwn(page.sources, file) ? page.sources[file] : {};
    const near = [...byLine.keys()].flatMap((line) => [line - 1, line + 1]).filter((line) => line in texts);
    return d3.sort(new Set([...byLine.keys(), ...near])).map((line, index, all) => {
      const own = byLine.get(line) ?? [];
      const spills = own.filter((instruction) => instruction.is_spill).length;
      // Each click goes on to the line's next run of instructions.
      const starts = own.filter(({ pc }, at) => own[at - 1]?.pc !== pc - 16);
      let clicks = 0;
      const click = () => cursor.move(cursor.indexOf(starts[clicks++ % starts.length].pc));
      const element = h(
        "button",
        { class: index && all[index - 1] !== line - 1 ? "row gap" : "row", disabled: !own.length, click },
        h("span", { class: "gutter" }, line),
        figures.cells(own),
        sourceText(texts[line] ?? `${fileName(file)}:${line}`),
        spills > 0 && h("span", { class: "remark" }, counted(spills, "spill")),
        stallReason(own),
      );
      lines.push({ source_file: file, line, element });
      return element;
    });
  }

  const located = code.filter((instruction) => instruction.line !== null);
  const files = d3
    .groups(located, (instruction) => instruction.source_file ?? "")
    .map(([file, inFile]) => {
      const name = h("b", { class: "text", title: file }, fileName(file));
      const head = h("div", { class: "row head" }, h("span", { class: "gutter" }, "line"), figures.headings(), name);
      return h("div", {}, head, linesOf(file, inFile));
    });
  const pane = h("div", { class: "code source" }, files);
  cursor.follow(() => {
    for (const { element, ...line } of lines) {
      const isMarked = element.classList.toggle("marked", isSameLine(line, code[cursor.index]));
      if (isMarked) bringIntoSight(pane, element.offsetTop, element.offsetHeight);
    }
  });
  return files.length > 0 && pane;
}

/** @type {Record<string, number>} */
const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 16, PageUp: -16, End: Infinity, Home: -Infinity };

/** It builds only the rows in sight, so they have one height, and long ones scroll sideways. @param {Instruction[]} code @param {Cursor} cursor */
export function sassPane(code, cursor) {
  const figures = figuresOf(code);
  const longest = d3.max(code, ({ text, stall_reason }) => `${text} ${stall_reason ?? ""}`.length);
  const deepest = Math.min(4, d3.max(code, (instruction) => instruction.loop_depth) ?? 0);
  /** @param {number} depth */
  const nest = (depth) => h("span", { class: "nest", style: `--depth: ${Math.min(4, depth)}; --deepest: ${deepest}` });

  /** @param {number} index */
  function row(index) {
    const instruction = code[index];
    const { pc, text, loop_depth, is_spill } = instruction;
    const [, guard, opcode, operands] = /^(@\S+ )?(\S*)(.*)$/s.exec(text ?? "(unknown)") ?? [];
    return h(
      "div",
      {
        id: `pc-${pc}`,
        class: isSameLine(instruction, code[cursor.index]) ? "row marked" : "row",
        role: "option",
        "aria-selected": String(index === cursor.index),
        style: `top: ${index * ROW_HEIGHT}px`,
        click: () => cursor.move(index),
      },
      h("span", { class: "gutter" }, hex(pc)),
      figures.cells([instruction]),
      nest(loop_depth ?? 0),
      h("span", { class: is_spill ? "text bad" : "text" }, guard, h("b", {}, opcode), operands),
      stallReason([instruction]),
    );
  }

  function draw() {
    const first = Math.floor(pane.scrollTop / ROW_HEIGHT);
    const near = d3.range(Math.max(0, first - ROWS_IN_SIGHT), Math.min(code.length, first + 2 * ROWS_IN_SIGHT));
    fill(sheet, near.map(row));
  }

  /** @param {Event} event */
  function key(event) {
    if (!(event instanceof KeyboardEvent && STEPS[event.key])) return;
    event.preventDefault();
    if (event.type === "keydown") cursor.glide(cursor.index + STEPS[event.key]);
    else cursor.move(cursor.index);
  }

  const title = h("b", { class: "text", style: `min-width: ${longest}ch` }, "SASS");
  const head = h(
    "div",
    { class: "row head" },
    h("span", { class: "gutter" }, "pc"),
    figures.headings(),
    nest(0),
    title,
  );
  const sheet = h("div", { class: "sheet", style: `height: ${code.length * ROW_HEIGHT}px` });
  const pane = h(
    "div",
    { class: "code sass", role: "listbox", "aria-label": "SASS", tabindex: 0, scroll: draw, keydown: key, keyup: key },
    h("div", { style: `--digits: ${hex(code[code.length - 1].pc).length}ch` }, head, sheet),
  );
  cursor.follow(() => {
    bringIntoSight(pane, (cursor.index + 1) * ROW_HEIGHT, ROW_HEIGHT);
    pane.setAttribute("aria-activedescendant", `pc-${code[cursor.index].pc}`);
    draw();
  });
  return pane;
}
