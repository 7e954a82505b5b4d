// Runs the program, and opens its pages in headless Chromium with an ear for errors and requests.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

const root = fileURLToPath(new URL("../..", import.meta.url));
const program = resolve(root, process.env.CUXRAY ?? "target/debug/cuxray");

/** Where the program runs. */
export const scratch = mkdtempSync(join(tmpdir(), "cuxray-page-"));
for (const folder of ["page", "profiles", "timing"]) symlinkSync(join(root, "fixtures", folder), join(scratch, folder));

const PLACEHOLDER = "name_that_the_tests_overwrite_with_markup";
export const MARKUP = "</script><img src=x onerror=alert(1)>'$(".padEnd(PLACEHOLDER.length, "!");
export const MARKED_UP = "<img src=x onerror=alert(3)> it's $(false).cubin";
const cubin = readFileSync(join(scratch, "page/new.cubin"), "latin1");
writeFileSync(
  join(scratch, MARKED_UP),
  cubin.replaceAll(PLACEHOLDER, () => MARKUP),
  "latin1",
);

mkdirSync(join(scratch, "variants"));
for (const [pad, rows] of [
  [0, 8],
  [1, 8],
  [1, 64],
]) {
  copyFileSync(
    join(scratch, `timing/transpose.pad${pad}.cubin`),
    join(scratch, `variants/PAD=${pad},ROWS=${rows}.cubin`),
  );
}

const options = {
  cwd: scratch,
  env: { ...process.env, PATH: dirname(program) + delimiter + process.env.PATH },
  maxBuffer: Infinity,
};

/** @param {string[]} args */
export const cuxray = async (...args) => (await promisify(execFile)(program, args, options)).stdout;

/** Runs what a reader has copied. @param {string} command */
export const shell = async (command) => (await promisify(execFile)("sh", ["-c", command], options)).stdout;

export const LIBRARY = "page/library.fatbin";
export const TRANSPOSE = "timing/transpose.pad0.cubin --threads 32,8 --grid 128,128 --arg 2=4096 --device H100".split(
  " ",
);

/** @param {string} query @param {string[]} inputs @returns {Promise<any[]>} */
export const sql = async (query, inputs = [LIBRARY]) => JSON.parse(await cuxray("sql", query, "--json", ...inputs));

const COMMANDS = {
  report: ["report", LIBRARY, "--source-root", "page"],
  awkward: ["report", "page/awkward.fatbin", MARKED_UP, "--source-root", "page"],
  advice: ["advise", LIBRARY, MARKED_UP, "--top", "1", "--threads", "128"],
  unmatched: ["report", LIBRARY, "--kernel", "absent"],
  size: ["size", LIBRARY, "page/awkward.fatbin"],
  one_arch: ["size", LIBRARY, "page/awkward.fatbin", "--arch", "sm_89"],
  diff: ["diff", "page/old.cubin", MARKED_UP],
  trace: ["hot", "profiles/compiled.json.gz"],
  stalls: ["hot", "profiles/scattered.ncu-repz"],
  estimate: ["estimate", ...TRANSPOSE],
  tune: ["tune", "variants", "--threads", "32, ROWS", "--grid", "128, 128", "--arg", "2=4096", "--device", "H100"],
};

/** The pages are written one after another, while the tests of the earlier ones run. */
let last = Promise.resolve("");
const written = new Map(
  Object.entries(COMMANDS).map(([name, args]) => {
    const write = () => cuxray(...args, "-o", `${name}.html`);
    last = last.then(write, write);
    return [name, last];
  }),
);

const browser = await chromium.launch({
  args: ["--disable-gpu"],
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
});
after(async () => {
  await Promise.allSettled([browser.close(), last]);
  rmSync(scratch, { recursive: true });
});

/** @param {string} name */
export async function fileOf(name) {
  await written.get(name);
  return join(scratch, `${name}.html`);
}

/** A new tab costs more than most tests, so they are used again. @type {Page[]} */
const idle = [];
let visits = 0;

/**
 * Opens a page, which must not log an error, open a dialog or ask for anything.
 * @param {string} address Such as `report#sizes`.
 * @param {(page: Page) => Promise<void>} visit
 */
export async function withPage(address, visit) {
  const [name, hash = ""] = address.split("#");
  const url = `${pathToFileURL(await fileOf(name))}?${visits++}`;
  const page = idle.pop() ?? (await browser.newPage());
  page.setDefaultTimeout(15_000);
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.url() === url || /^data:/.test(request.url()) || faults.push(request.url()));
  try {
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.goto(`${url}#${hash}`);
    await page.locator("main, iframe").waitFor();
    await visit(page);
  } finally {
    for (const event of ["console", "pageerror", "dialog", "request"]) page.removeAllListeners(event);
    idle.push(page);
    assert.deepEqual(faults, []);
  }
}

/** @param {Pick<Page, "getByRole">} page @param {string} name */
export const panel = (page, name) => page.getByRole("region", { name, exact: true });

/** The texts of a table's column. @param {Locator} box @param {string} heading */
export async function column(box, heading) {
  const nth = (await box.locator("thead th").allTextContents()).indexOf(heading) + 1;
  assert.ok(nth, heading);
  return box.locator(`tbody td:nth-child(${nth})`).allTextContents();
}

/** @param {Page} page @param {string} label */
export const tile = (page, label) => page.locator(`dt:text-is("${label}") + dd`).innerText();

/** Follows a link within the page, and waits for a panel of the view. @param {Pick<Page, "getByRole">} page @param {string} link @param {string} name */
export async function follow(page, link, name) {
  await page.getByRole("link", { name: link }).first().click();
  await panel(page, name).waitFor();
  return panel(page, name);
}

/** The offset of the chosen instruction. @param {Pick<Page, "locator">} page */
export const chosenPc = async (page) =>
  Number.parseInt(await page.locator(".sass [aria-selected=true] .gutter").innerText(), 16);

/** What the clipboard holds, as a reader would get it. @param {Page} page */
export async function pasted(page) {
  const field = await page.evaluateHandle(() => {
    const area = document.createElement("textarea");
    (document.querySelector("dialog[open]") ?? document.body).append(area);
    return area;
  });
  await field.press("ControlOrMeta+V");
  return field.evaluate((area) => {
    area.remove();
    return area.value;
  });
}

export const GEMM = "name like '%gemm<8>%' and arch = 'sm_90'";
export const GEMM_PAGE = "report#kernel?name=_Z4gemmILi8EEvPKfS1_Pfi&arch=sm_90";
