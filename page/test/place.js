// The address holds the reader's place.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chosenPc, column, follow, GEMM_PAGE, panel, withPage } from "./support.js";

/** @typedef {import("./support.js").Page} Page */

/** All that the reader sees. @param {Page} page */
const sight = async (page) => ({
  text: await page.locator("main").innerText(),
  gpu: await page.getByLabel("GPU").inputValue(),
  fields: await page.locator("main :is(input, select)").evaluateAll((all) => all.map((it) => Reflect.get(it, "value"))),
  top: await page.evaluate(() => scrollY),
});

/** A reload, and Back from another view, both show the same again. @param {Page} page */
async function assertKept(page) {
  const before = await sight(page);
  await page.reload();
  assert.deepEqual(await sight(page), before);
  await follow(page, "Findings", "Findings");
  await page.goBack();
  assert.deepEqual(await sight(page), before);
}

test("the search, the order and the GPU last, and a link passes them on", () =>
  withPage("report", async (page) => {
    await page.getByRole("searchbox").fill("gemm sm_80");
    await page.getByRole("button", { name: "Code" }).click();
    await page.keyboard.press("Enter");
    await page.getByLabel("GPU").selectOption("T4");
    assert.deepEqual(await column(panel(page, "Kernels"), "Kernel"), ["gemm<4>", "gemm<8>"]);
    await assertKept(page);
    const seen = await sight(page);
    await withPage(`report${new URL(page.url()).hash}`, async (other) => assert.deepEqual(await sight(other), seen));
    await follow(page, "gemm<4>", "Register pressure");
    await follow(page, "Kernels", "Kernels");
    assert.deepEqual(await sight(page), seen);
  }));

test("the instruction and the height on the page last, also through a change of GPU", () =>
  withPage(GEMM_PAGE, async (page) => {
    await page.getByRole("listbox").press("Home");
    await page.keyboard.press("ArrowDown");
    await page.evaluate(() => scrollTo(0, 900));
    await page.getByLabel("GPU").selectOption("RTX 4090");
    assert.deepEqual([await chosenPc(page), (await sight(page)).top], [16, 900]);
    await assertKept(page);
  }));

test("the grouping and the zoom last, and Back zooms out", () =>
  withPage("report#sizes", async (page) => {
    await page.getByLabel("Measure").selectOption("size");
    await page.getByLabel("Group").selectOption("file");
    await page.locator(".outer").press("Enter");
    await page.locator(".outer", { hasText: "sm_80" }).press("Enter");
    await page.getByLabel("GPU").selectOption("T4");
    const crumbs = page.getByRole("navigation", { name: "Zoom" }).getByRole("link");
    assert.deepEqual(await crumbs.allTextContents(), ["All", "library.fatbin", "sm_80"]);
    await assertKept(page);
    await page.goBack();
    assert.deepEqual(await crumbs.allTextContents(), ["All", "library.fatbin"]);
  }));

test("the theme follows the system until it is chosen, and then lasts", () =>
  withPage("report", async (page) => {
    const background = () => page.locator("body:has(main)").evaluate((it) => getComputedStyle(it).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await page.getByRole("button", { name: "light and dark" }).press("Enter");
    await follow(page, "Size", "Size");
    await page.reload();
    assert.equal(await background(), light);
    await page.emulateMedia({ colorScheme: "light" });
  }));

test("an address that makes no sense still gives a view", () =>
  withPage("report#nowhere?sort=%E0&rows=-1&gpu=absent&theme=x", async (page) => {
    assert.equal((await column(panel(page, "Kernels"), "Kernel")).length, 6);
    for (const [hash, text] of [
      ["kernel/7", "no such kernel"],
      ["kernel/2000001?pc=zz", "Register pressure"],
      ["kernel?name=%", "no such kernel"],
      ["sizes?by=constructor&in=absent&measure=x", "sm_80"],
      ["loads?file=absent&device=sm_1", "What loads where"],
    ]) {
      await page.evaluate((hash) => location.assign(`#${hash}`), hash);
      await page.getByText(text).first().waitFor();
    }
  }));
