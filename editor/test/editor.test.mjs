// One sitting in a real editor, in a folder that is not trusted. The figures are those of fixtures/page/recorded.txt.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fixture, openEditor, picture, workspace, write } from "./support.mjs";

const at = (name) => join(workspace, name);

test("the extension shows a build beside its source, and opens its report", async (t) => {
  write(at("kernels.cu"), fixture("kernels.cu"));
  write(at("kernels.cubin"), fixture("new.cubin"));
  write(at(".vscode/program"), `#!/bin/sh\ntouch "${at("ran")}"\n`, { mode: 0o755 });
  write(at(".vscode/settings.json"), JSON.stringify({ "cuxray.path": at(".vscode/program") }));

  const page = await openEditor();
  const file = (name) => page.getByRole("treeitem", { name, exact: true });
  const lens = (text) => page.locator(".codelens-decoration a", { hasText: text });
  const report = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const input = page.locator(".quick-input-box input");
  // Each step builds on the last, so a failure ends the sitting.
  async function step(name, act) {
    try {
      await act();
      t.diagnostic(name);
    } finally {
      await picture(page, name.replaceAll(" ", "-"));
    }
  }

  await step("a kernel has its figures above it", async () => {
    await file("kernels.cu").dblclick();
    await lens("80 registers").waitFor();
    await page.locator(".view-line", { hasText: /sum\[i\]\[j\]\s\+=.*\d+\slive,\s\d+\sspills/ }).waitFor();
  });

  await step("a line has its diagnostic and its SASS", async () => {
    await page.locator(".squiggly-warning").first().waitFor({ state: "attached" });
    await page.locator(".view-line", { hasText: /sum\[i\]\[j\]\s\+=/ }).click({ position: { x: 100, y: 8 } });
    await page.keyboard.press("Control+K");
    await page.keyboard.press("Control+I");
    await page.locator(".monaco-hover", { hasText: "spill_in_loop" }).filter({ hasText: "STL" }).waitFor();
  });

  await step("the figures lead to the report", async () => {
    await page.keyboard.press("Escape");
    await lens("80 registers").click();
    await report.getByText("sum[i][j] +=").first().waitFor();
  });

  await step("the explorer opens a report with a launch", async () => {
    await page.emulateMedia({ colorScheme: "dark" });
    await file("kernels.cubin").click({ button: "right" });
    const item = page.getByRole("menuitem", { name: "Open Kernel Report with a Launch" });
    await item.hover();
    await page.keyboard.press("Enter");
    await input.fill("threads=96");
    await input.press("Enter");
    await report.getByRole("link", { name: "name_that_the_tests" }).first().click();
    await report
      .getByText(/blocks of 96\b/)
      .first()
      .waitFor();
  });

  await step("a rebuild shows at once", async () => {
    write(at("kernels.cubin"), fixture("old.cubin"));
    await lens("128 registers").waitFor();
  });

  await step("the GPU can be chosen", async () => {
    await page.getByRole("button", { name: "Choose the GPU" }).click();
    await input.fill("A100");
    await page.locator(".quick-input-list .monaco-list-row", { hasText: "A100" }).first().click();
    await lens("128 registers").waitFor({ state: "hidden" });
    await page.locator(".squiggly-info").first().waitFor({ state: "attached" });
  });

  await step("the folder can make nothing run", async () => {
    await page.getByRole("tab", { name: "kernels.cu" }).first().click();
    await page.getByRole("button", { name: /Open Kernel Report(?! with)/ }).click();
    await page.locator(".notification-list-item", { hasText: "only in a folder that you trust" }).waitFor();
    assert.equal(existsSync(at("ran")), false);
  });
});
