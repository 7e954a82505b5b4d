// A function's instructions, and the one among them that all its panels point at.

import { amend, param } from "#address";
import { rows } from "#data";
import { fileName, hex } from "#format";

/** The instructions with their counts and shares: measured if there are such, else estimated. @param {number} functionId @returns {Instruction[]} */
export function codeOf(functionId) {
  const [code, measured] = [rows("code", functionId), rows("samples", functionId)];
  const isMeasured = measured.length > 0 || code.some((instruction) => instruction.stall_pct !== null);
  /** @type {{pc: number, executed: number, share_pct?: Maybe<number>}[]} */
  const counts = isMeasured ? measured : rows("executions", functionId);
  const byPc = new Map(counts.map((row) => [row.pc, row]));
  return code.map((instruction) => {
    const { executed = null, share_pct = instruction.stall_pct } = byPc.get(instruction.pc) ?? {};
    return { ...instruction, executed, share_pct, is_measured: isMeasured };
  });
}

/** The place of the instruction that the address names by `pc`, or by `line` and perhaps `file`. Else -1. @param {Instruction[]} code */
function named(code) {
  const [pc, line, file] = ["pc", "line", "file"].map(param);
  if (pc) return code.findIndex((instruction) => instruction.pc === Number.parseInt(pc, 16));
  const isInFile = (/** @type {Located} */ at) => !file || fileName(at.source_file ?? "") === fileName(file);
  return line ? code.findIndex((instruction) => instruction.line === Number(line) && isInFile(instruction)) : -1;
}

/** Unless the address says, it starts where most time goes, or else at the peak of pressure. @param {Instruction[]} code */
export function cursorOver(code) {
  /** @type {((reveals: boolean) => void)[]} */
  const followers = [];
  const isTimed = code.some((instruction) => instruction.share_pct);
  const worst = d3.maxIndex(code, (instruction) => (isTimed ? instruction.share_pct : instruction.live_regs) ?? 0);
  const wanted = named(code);
  const cursor = {
    index: wanted < 0 ? worst : wanted,
    isNamed: wanted >= 0,
    /** @param {(reveals: boolean) => void} follower */
    follow: (follower) => followers.push(follower),
    /** Leaves the address alone, which a browser lets change only so often. @param {number} index */
    glide(index, reveals = false) {
      cursor.index = Math.max(0, Math.min(code.length - 1, index));
      for (const follower of followers) follower(reveals);
    },
    /** @param {number} index */
    move(index, reveals = false) {
      cursor.glide(index, reveals);
      amend({ pc: hex(code[cursor.index].pc), line: null, file: null });
    },
    /** @param {number} pc */
    indexOf: (pc) => d3.bisector((/** @type {Instruction} */ instruction) => instruction.pc).center(code, pc),
    /** Also brings the listing into sight. @param {number} pc */
    reveal: (pc) => cursor.move(cursor.indexOf(pc), true),
  };
  return cursor;
}

/** @typedef {ReturnType<typeof cursorOver>} Cursor */
