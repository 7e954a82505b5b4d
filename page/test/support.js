// Runs the program, and opens its pages in headless Chromium with an ear for errors and requests.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const program = resolve(root, process.env.CUXRAY ?? "target/debug/cuxray");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });

export const fixtures = join(root, "fixtures/page");
export const scratch = mkdtempSync(join(tmpdir(), "cuxray-page-"));

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** @param {string[]} args @param {string} [input] */
export const cuxray = (args, input) =>
  execFileSync(program, args, { cwd: fixtures, encoding: "utf8", input, maxBuffer: Infinity });

/**
 * The rows of the last statement.
 * @param {string} query
 * @param {string[]} inputs
 */
export const sql = (query, inputs = ["library.fatbin"]) =>
  Array.from(JSON.parse(cuxray(["sql", "--file", "-", "--json", ...inputs], query)));

/** @type {Map<string, string>} */
const written = new Map();

/**
 * Opens the page of a command, which must not log an error, open a dialog or ask for anything.
 * @param {string[]} args
 * @param {(page: import("playwright-core").Page) => Promise<void>} visit
 */
export async function withPage(args, visit) {
  const file = written.get(args.join()) ?? join(scratch, `${written.size}.html`);
  if (!written.has(args.join())) cuxray([...args, "-o", file]);
  written.set(args.join(), file);
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const url = pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on(
    "request",
    (request) => request.url() === url || request.url().startsWith("data:") || faults.push(request.url()),
  );
  try {
    await page.goto(url);
    await page.locator(".panel").first().waitFor();
    await visit(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** @param {import("playwright-core").Page} page @param {string} name */
export const panel = (page, name) => page.getByRole("region", { name, exact: true });

/** The texts of a table's column, counted from 1. @param {import("playwright-core").Locator} box @param {number} nth */
export const column = (box, nth) => box.locator(`tbody td:nth-child(${nth})`).allTextContents();

/** @param {import("playwright-core").Page} page @param {string} label */
export const tile = (page, label) => page.locator(`dt:text-is("${label}") + dd`).innerText();

/** Follows a link within the page, and waits for a panel of the view. @param {import("playwright-core").Page} page @param {string} link @param {string} name */
export async function follow(page, link, name) {
  await page.getByRole("link", { name: link }).first().click();
  await panel(page, name).waitFor();
  return panel(page, name);
}
