// Commands for a POSIX shell that run cuxray again on the page's inputs, and boxes to copy them from.

import { page } from "#data";
import { fill, h } from "#dom";

/** @param {string} word */
const quoted = (word) => (/^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** @param {string} path */
const asArgument = (path) => (path.startsWith("-") ? `./${path}` : path);

/** @param {string[]} flag */
const spelled = ([name, value]) => (value.startsWith("-") ? [`${name}=${value}`] : [name, value]);

/** @param {string[]} words */
const line = (words) => ["cuxray", ...words].map(quoted).join(" ");

/** The inputs as a command takes them: `diff` its two sides, and any other the main ones. @param {string} command */
function inputs(command) {
  const { main = [], ...others } = structuredClone(page.inputs);
  const own = command === "diff" ? [others.old, others.new].flatMap((paths) => paths.splice(0, 1)) : main;
  const attached = Object.entries(others).flatMap(([name, paths]) => paths.map((path) => `${name}=${path}`));
  return [...own.map(asArgument), ...attached.flatMap((input) => ["--attach", input])];
}

/** The flags that leave kernels out, such as `--kernel gemm`. Empty if there are none. */
export const filters = page.flags
  .filter(([name]) => name === "--kernel" || name === "--arch")
  .flatMap(spelled)
  .map(quoted)
  .join(" ");

/** A regex for just this name. @param {string} name */
export const exactly = (name) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

/**
 * A command with the page's inputs and flags. Those in `replaced` get other values, or with null are left out.
 * @param {string} command
 * @param {Record<string, Maybe<string>>} replaced
 * @param {string[]} rest
 */
export function again(command, replaced, ...rest) {
  const given = Object.entries(replaced).flatMap(([name, value]) => (value === null ? [] : [[name, value]]));
  const flags = [...page.flags.filter(([name]) => !(name in replaced)), ...given].flatMap(spelled);
  return line([command, ...inputs(command), ...flags, ...rest]);
}

/** A command that runs a script, which holds the flags as settings. @param {string} script */
export function sqlCommand(script) {
  let end = "SQL";
  while (script.split("\n").includes(end)) end += "_";
  return `${line(["sql", "--file", "-", ...inputs("sql")])} <<'${end}'\n${script.trimEnd()}\n${end}\n`;
}

/**
 * The clipboard API is not lent to frames, and this older way is. Where it fails too, the text is left selected.
 * @param {HTMLElement} box
 * @param {string} text
 * @param {string} label
 */
export function copyButton(box, text, label = "Copy") {
  const click = () => {
    fill(box, text);
    getSelection()?.selectAllChildren(box);
    box.addEventListener("copy", write, { once: true });
    fill(outcome, document.execCommand("copy") ? " ✓" : ": press Ctrl+C");
    box.removeEventListener("copy", write);
  };
  // A selection would lose its last newline.
  const write = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  const outcome = h("span", { role: "status" });
  return h("button", { class: "quiet", click, blur: () => fill(outcome) }, label, outcome);
}

/** @param {string} command */
export function commandBox(command) {
  const box = h("pre", {}, command);
  return h("div", { class: "command" }, box, copyButton(box, command));
}
