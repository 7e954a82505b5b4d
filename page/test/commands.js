// What the page offers to copy runs in a shell.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cuxray, GEMM_PAGE, LIBRARY, MARKUP, panel, pasted, shell, tile, withPage } from "./support.js";

test("a kernel without detail shows what is known, and a command that gives its page", () =>
  withPage("advice#kernels", async (page) => {
    assert.match(await panel(page, "Kernels").innerText(), /The 1 with their code in this page.*The other 8/s);
    await page.getByRole("link", { name: MARKUP }).click();
    assert.equal(await tile(page, "Shared memory"), "4.0 KiB");
    assert.match(await panel(page, "Findings").innerText(), /bank conflict/);
    await panel(page, "Detail").getByRole("button", { name: "Copy" }).click();
    await shell(await pasted(page));
    await withPage("kernel", async (own) => {
      assert.equal(await own.locator(".title code").textContent(), MARKUP);
      await panel(own, "Source and SASS").waitFor();
      assert.match(await own.locator(".tiles").innerText(), /blocks of 128/);
    });
  }));

test("every panel's SQL can be copied, and gives rows", async () => {
  /** @type {Map<string, Promise<string>>} */
  const runs = new Map();
  /** Two run at a time. */
  const lanes = [Promise.resolve(""), Promise.resolve("")];
  const views = [
    GEMM_PAGE,
    "report",
    "report#sizes",
    "report#loads",
    "diff",
    "trace",
    "trace#kernel?name=triton_poi_fused_gelu_gelu_backward_view_5",
  ];
  for (const address of [...views, "stalls#kernel?name=two_loops", "estimate", "tune"]) {
    await withPage(address, async (page) => {
      for (const button of await page.getByRole("button", { name: "SQL" }).all()) {
        await button.dispatchEvent("click");
        for (const script of await page.locator("dialog[open] section").all()) {
          const name = (await script.getAttribute("aria-label")) ?? "";
          if (runs.has(name)) continue;
          await script.getByRole("button", { name: "Copy as a command" }).click();
          const [command, lane] = [await pasted(page), runs.size % 2];
          lanes[lane] = lanes[lane].then(() => shell(command)).catch((error) => `failed: ${error.stderr}`);
          runs.set(name, lanes[lane]);
        }
        await page.keyboard.press("Escape");
      }
    });
  }
  assert.equal(runs.size, 24, String([...runs.keys()]));
  for (const [name, run] of runs) assert.match(await run, /^─[─ ]*\n./m, `${name}: ${await run}`);
});

test("the SQL alone can be copied too", () =>
  withPage("report#loads", async (page) => {
    await page.getByRole("button", { name: "SQL" }).click();
    await page.getByRole("button", { name: "Copy as a command" }).click();
    await page.getByRole("button", { name: /^Copy( ✓)?$/ }).click();
    assert.match(await cuxray("sql", await pasted(page), LIBRARY), /sm_120 +jit/);
  }));
