// Narrow screens, sandboxed frames, and binaries with markup in their names.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chosenPc, column, fileOf, follow, MARKUP, panel, pasted, scratch, withPage } from "./support.js";

/** @typedef {import("./support.js").Page} Page */

/** @param {Page} page */
async function narrowToPhone(page) {
  await page.setViewportSize({ width: 360, height: 700 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
}

test("no view is wider than a phone", async () => {
  for (const name of ["awkward", "diff", "trace", "estimate", "tune"]) {
    await withPage(name, async (page) => {
      await narrowToPhone(page);
      for (const tab of await page.getByRole("navigation", { name: "Views" }).getByRole("link").all()) {
        await tab.click();
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, page.url());
      }
    });
  }
});

test("long names, source lines and instructions can be read on a phone", () =>
  withPage("awkward#kernels?q=nested", async (page) => {
    await narrowToPhone(page);
    await follow(page, "nested", "Source and SASS");
    await page.locator(".title summary").click();
    await page.getByRole("button", { name: "the end of a long line" }).click();
    const texts = page.locator(".title :is(.name, details), .source .text, .sass .text, div.chosen");
    const cut = await texts.evaluateAll((all) =>
      all.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.textContent),
    );
    assert.deepEqual(cut, []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    assert.equal(await page.locator(".source").evaluate((pane) => pane.scrollWidth - pane.clientWidth), 0);
    const beyond = await page.locator(".sass").evaluate((pane) => {
      pane.scrollLeft = pane.scrollWidth;
      const ends = [...pane.querySelectorAll(".sheet .text")].map((text) => text.getBoundingClientRect().right);
      return Math.max(...ends) - pane.getBoundingClientRect().right;
    });
    assert.ok(beyond <= 0, `${beyond} pixels of SASS are out of reach`);
  }));

test("the page works in a sandboxed frame, also where history and the clipboard refuse", async () => {
  const html = readFileSync(await fileOf("report"), "utf8").replace(
    "<html",
    '<html data-address="#kernel/2000001?pc=1a0"',
  );
  const escaped = html.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  writeFileSync(
    join(scratch, "frame.html"),
    `<iframe sandbox="allow-scripts" width="1100" height="700" srcdoc="${escaped}"></iframe>`,
  );
  await withPage("frame", async (page) => {
    const frame = page.frameLocator("iframe");
    assert.equal(await chosenPc(frame), 0x1a0);
    await frame.getByRole("button", { name: "SQL" }).first().click();
    await frame.getByRole("button", { name: "Copy as a command" }).first().click();
    await page.keyboard.press("Escape");
    assert.match(await pasted(page), /^cuxray sql/);
    await frame.locator("body").evaluate(() => {
      history.pushState = history.replaceState = () => {
        throw new DOMException("refused", "SecurityError");
      };
      document.execCommand = () => false;
    });
    await frame.getByRole("button", { name: "light and dark" }).click();
    const kernels = await follow(frame, "Kernels", "Kernels");
    await frame.getByRole("searchbox").fill("gemm<4> sm_80");
    await follow(frame, "gemm", "Register pressure");
    await follow(frame, "Kernels", "Kernels");
    assert.deepEqual(await column(kernels, "Kernel"), ["gemm<4>"]);
    assert.equal(await frame.locator("html").evaluate((root) => root.style.colorScheme), "dark");
    await panel(frame, "Kernels").getByRole("button", { name: "SQL" }).click();
    await frame.getByRole("button", { name: "Copy as a command" }).first().click();
    await frame.getByText("press Ctrl+C").waitFor();
    assert.match(await frame.locator("body").evaluate(() => String(getSelection())), /^cuxray sql/);
  });
});

test("names, paths and source text stay text", async () => {
  /** @param {Page} page @param {string} text */
  const showsAsText = async (page, text) => {
    await page.getByText(text).first().waitFor();
    assert.equal(await page.locator("img").count(), 0);
  };
  await withPage("awkward", async (page) => {
    await showsAsText(page, "alert(3)>");
    await follow(page, MARKUP, "Source and SASS");
    await showsAsText(page, "// </script><img src=x onerror=alert(2)>");
    await follow(page, "Size", "Size");
    await page.getByLabel("Group").selectOption("template");
    await showsAsText(page, MARKUP);
  });
  await withPage("diff", (page) => showsAsText(page, MARKUP));
});
