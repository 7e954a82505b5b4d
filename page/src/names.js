// Names and paths, as short as they can be while they still differ from the others in the page.

import { textsOf } from "#data";
import { h } from "#dom";

/** Template arguments longer than this lose what all instances share. */
const LONG = 90;

/** A C++ name without its return type, as its own part, its template arguments and its parameters. @param {string} name */
function split(name) {
  let end = name.length;
  if (name.endsWith(")")) {
    let depth = 0;
    do depth += Number(name[--end] === ")") - Number(name[end] === "(");
    while (depth > 0 && end > 0);
    end ||= name.length;
  }
  const bare = name.slice(0, end).replace(/^void |\(anonymous namespace\)::/g, "");
  const open = bare.indexOf("<") > 0 ? bare.indexOf("<") : bare.length;
  return { name, own: bare.slice(0, open), args: bare.slice(open), params: name.slice(end) };
}

/** @param {string} text */
const unscoped = (text) => text.replace(/\b\w+::|\(anonymous namespace\)::| (?=>)/g, "");

/** Each list of template arguments, with a `…` for every long stretch that all have at the same place. @param {string[]} lists */
function withoutShared(lists) {
  const split = lists.map((list) => list.split(/(?<=, |<)/));
  if (new Set(lists).size < 2 || lists.every((list) => list.length <= LONG)) return lists;
  const [first, least] = [split[0], Math.min(...new Set(split.map((words) => words.length)))];
  /** @param {(words: string[]) => string | undefined} pick */
  const agree = (pick) => split.every((words) => pick(words) === pick(first));
  const isShared = first.map((_, at) => agree((words) => words[at]));
  let tail = 0;
  while (tail < least && agree((words) => words.at(-1 - tail))) tail++;
  return split.map((words) => {
    const stretches = [""];
    words.forEach((word, at) => {
      if (at > 0 && (isShared[at] || at >= words.length - tail)) stretches[stretches.length - 1] += word;
      else stretches.push(word, "");
    });
    const cut = (/** @type {string} */ text) => (text.endsWith(" ") ? "…, " : `…${text.at(-1)}`);
    return stretches.map((text, at) => (at % 2 || text.length < 16 ? text : cut(text))).join("");
  });
}

/** Names with one own part, each with what must follow it. @param {ReturnType<typeof split>[]} family */
function tellApart(family) {
  const lists = withoutShared(family.map(({ args }) => unscoped(args)));
  /** @type {((at: number) => string)[]} */
  const everLonger = [
    (at) => lists[at],
    (at) => lists[at] + unscoped(family[at].params),
    (at) => family[at].args + family[at].params,
  ];
  const endings = new Map();
  for (const ending of everLonger) {
    const open = d3.range(family.length).filter((at) => !endings.has(family[at].name));
    for (const [text, alike] of d3.group(open, ending)) {
      if (alike.length === 1) endings.set(family[alike[0]].name, text);
    }
  }
  return endings;
}

const families = d3.group(textsOf("name").map(split), ({ own }) => own);
/** @type {Map<string, Map<string, string>>} */
const endings = new Map();

/** A name's own part, and what tells it from the others with that part. @param {string} name */
export function nameParts(name) {
  const { own, args, params } = split(name);
  if (!endings.has(own)) endings.set(own, tellApart(families.get(own) ?? []));
  return [own, endings.get(own)?.get(name) ?? args + params];
}

/** @param {string} name */
export const shortName = (name) => nameParts(name).join("");

/** @param {string} name */
export function kernelName(name) {
  const [own, ending] = nameParts(name);
  return h("span", { class: "name", title: name }, h("b", {}, own), h("wbr"), ending);
}

/** The ends of a path, from its file's name to all of it. @param {string} path */
function endsOf(path) {
  const parts = path.split(/(?<=[/\\!])/);
  return parts.map((_, at) => parts.slice(-1 - at).join(""));
}

const sharers = d3.rollup(
  textsOf("path").flatMap(endsOf),
  (alike) => alike.length,
  (end) => end,
);

const shortPaths = new Map(textsOf("path").map((path) => [path, endsOf(path).find((end) => sharers.get(end) === 1)]));

/** A file's name, with as many of its folders as tell it from others of that name. @param {string} path */
export const shortPath = (path) => shortPaths.get(path) ?? path;

/** @param {string} path */
export const fileLabel = (path) => h("span", { class: "file", title: path }, shortPath(path));
