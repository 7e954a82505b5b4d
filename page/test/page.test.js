// Clicks through every panel, and holds what it shows against `cuxray sql`.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { column, cuxray, fixtures, follow, panel, scratch, sql, tile, withPage } from "./support.js";

const REPORT = ["report", "library.fatbin", "--source-root", "."];
const DIFF = ["diff", "old.cubin", "new.cubin"];
const GEMM = "name like '%gemm<8>%' and arch = 'sm_90'";

/** @param {(page: import("playwright-core").Page) => Promise<void>} visit */
const withGemm = (visit) =>
  withPage(REPORT, async (page) => {
    await page.getByRole("searchbox").fill("gemm<8> sm_90");
    await follow(page, "gemm", "Register pressure");
    await visit(page);
  });

test("the kernel table sorts and searches", () =>
  withPage(REPORT, async (page) => {
    const kernels = panel(page, "Kernels");
    const regs = sql("select regs from kernels order by regs desc").map((row) => String(row.regs));
    await kernels.getByRole("button", { name: "Registers" }).click();
    assert.deepEqual(await column(kernels, 3), regs);
    await page.keyboard.press("Enter");
    assert.deepEqual(await column(kernels, 3), regs.toReversed());
    await page.getByRole("searchbox").fill("GEMM sm_80");
    assert.deepEqual(await column(kernels, 1), ["gemm<4>", "gemm<8>"]);
    assert.equal(await tile(page, "Spilling"), "2");
  }));

test("a page says when it has detail for only some kernels", () =>
  withPage([...REPORT, "--top", "1"], async (page) => {
    assert.match(await panel(page, "Kernels").innerText(), /detail for 1 of 6 kernels/);
    assert.equal(await panel(page, "Kernels").getByRole("link").count(), 1);
  }));

test("the pressure curve marks the peak, the loops and the spills", () =>
  withGemm(async (page) => {
    const [kernel] = sql(`select pressure_peak, bytes(spill_bytes) as spills from kernels where ${GEMM}`);
    const pressure = panel(page, "Register pressure");
    await pressure.locator(".spills line").first().waitFor({ state: "attached" });
    assert.equal(await pressure.locator(".loops > *").count(), sql(`select 1 from cfg_loops where ${GEMM}`).length);
    assert.match(await pressure.innerText(), new RegExp(`Peak of ${kernel.pressure_peak} `));
    assert.equal(await tile(page, "Spills"), kernel.spills);
    await pressure.locator("svg").click();
    const [pc, live] = await page.locator(".sass [aria-selected=true] .gutter").allInnerTexts();
    assert.deepEqual(sql(`select live_regs from instructions where ${GEMM} and pc = 0x${pc}`), [{ live_regs: +live }]);
  }));

test("a source line leads to its SASS, and the keyboard walks on", () =>
  withGemm(async (page) => {
    const [first, second] = sql(`select text from instructions where ${GEMM}
      and pc >= (select min(pc) from instructions where ${GEMM} and line = 20) order by pc limit 2`);
    const chosen = page.locator(".sass [aria-selected=true] .text");
    await page.getByRole("button", { name: "sum[i][j] += left" }).click();
    assert.equal(await chosen.textContent(), first.text);
    assert.match(await page.locator(".source .marked").innerText(), /^20\b/);
    await page.getByRole("listbox").press("ArrowDown");
    assert.equal(await chosen.textContent(), second.text);
    await page.keyboard.press("End");
    assert.equal(await chosen.textContent(), "EXIT");
  }));

test("the GPU selector switches every what-if", () =>
  withGemm(async (page) => {
    for (const [gpu, basis] of [
      ["H100", "native"],
      ["RTX 2080 Ti", "projected"],
      ["RTX 4090", "projected"],
    ]) {
      await page.getByLabel("GPU").selectOption(gpu);
      const launch = `device_arch('${gpu}'), regs, threads, smem, barriers`;
      const [fit] = sql(
        `select occupancy(${launch}) as pct, nearest_cliff(${launch})['summary'] as cliff from kernels where ${GEMM}`,
      );
      const [roof] = sql(`select bound, attainable_tflops from what_if where ${GEMM} and gpu = '${gpu}'`);
      assert.equal(await tile(page, "Occupancy"), `${+fit.pct.toFixed(1)}%`);
      await panel(page, "Occupancy").locator("svg").nth(2).waitFor();
      const occupancy = await panel(page, "Occupancy").innerText();
      assert.ok(occupancy.includes(`${basis} on ${gpu}`) && occupancy.includes(fit.cliff), occupancy);
      const verdict = `bound by ${roof.bound}, at ${+roof.attainable_tflops.toPrecision(3)} TFLOP/s`;
      assert.ok((await panel(page, "Roofline").innerText()).includes(verdict), verdict);
    }
  }));

test("the mix, the accesses and the diagnosis are those of the tables", () =>
  withGemm(async (page) => {
    const mix = sql(`select sum(instrs) as n from instruction_mix where ${GEMM} group by category order by n desc`);
    await page.locator(".counts").waitFor();
    assert.deepEqual(
      await page.locator(".counts text").allTextContents(),
      mix.map(({ n }) => String(n)),
    );
    const [worst] = sql(
      `select per_request from accesses where ${GEMM} order by per_request / ideal desc nulls last limit 1`,
    );
    assert.equal(+(await column(panel(page, "Memory accesses"), 7))[0], worst.per_request);
    const [diagnosis] = sql(`select primary_bottleneck from bottlenecks where ${GEMM}`);
    assert.equal(await page.locator(".verdict").textContent(), diagnosis.primary_bottleneck);
  }));

test("the load matrix says why", () =>
  withPage(REPORT, async (page) => {
    const loads = await follow(page, "Loads", "What loads where");
    for (const [device, status] of [
      ["sm_75", "missing"],
      ["sm_89", "native"],
      ["sm_120", "jit"],
    ]) {
      await loads.getByRole("button", { name: `on ${device}: 3 ${status}` }).click();
      const [{ reason }] = sql(`select reason from loads where device = '${device}' limit 1`);
      assert.ok((await loads.getByRole("status").innerText()).includes(reason));
    }
  }));

test("advise opens on the ranked findings", () =>
  withPage(["advise", "library.fatbin"], async (page) => {
    const scores = sql("select score from findings order by score desc").map(({ score }) => score.toFixed(1));
    assert.ok(scores.length > 0);
    assert.deepEqual(await column(panel(page, "Findings"), 6), scores);
    await follow(page, "gemm", "Diagnosis");
  }));

test("the treemap zooms in and out by keyboard, and its parts add up", () =>
  withPage(["size", "library.fatbin"], async (page) => {
    const [file] = sql("select bytes(file_size) as size from files");
    assert.equal(await tile(page, "Total"), file.size);
    await page.locator(".outer", { hasText: "sm_80" }).press("Enter");
    await page.locator(".outer", { hasText: "gemm" }).press("Enter");
    const sizes = sql(
      "select bytes(file_size) as size from functions where arch = 'sm_80' and name ~ 'gemm' order by file_size desc",
    );
    assert.deepEqual(
      await column(panel(page, "Size"), 2),
      sizes.map(({ size }) => size),
    );
    await page.getByRole("navigation", { name: "Zoom" }).getByRole("button").first().press("Enter");
    await page.locator(".outer", { hasText: "compute_90" }).waitFor();
  }));

test("a diff leads with what got worse, then shows the instructions", () =>
  withPage(DIFF, async (page) => {
    const [old, now] = ["old.cubin", "new.cubin"].map(
      (side) => sql(`select spill_bytes from kernels where ${GEMM}`, [side])[0],
    );
    const worse = await page.locator(".panel").first().innerText();
    assert.match(
      worse,
      new RegExp(`^What got worse.*gemm<8>.*spill bytes ${old.spill_bytes} → ${now.spill_bytes}`, "s"),
    );
    await page.getByRole("button", { name: "gemm<8>" }).click();
    assert.ok((await page.locator(".added", { hasText: "STL" }).count()) > 0);
    assert.equal(await page.locator(".removed", { hasText: "STL" }).count(), 0);
  }));

test("the SQL of every panel runs as it is shown", async () => {
  /** @type {Set<string>} */
  const queries = new Set();
  /** @param {import("playwright-core").Page} page */
  const collect = async (page) => {
    for (const button of await page.getByRole("button", { name: "SQL" }).all()) {
      await button.click();
      for (const query of await page.locator("dialog[open] pre").allTextContents()) queries.add(query);
      await page.keyboard.press("Escape");
    }
  };
  await withGemm(async (page) => {
    await collect(page);
    for (const [link, name] of [
      ["Kernels", "Kernels"],
      ["Size", "Size"],
      ["Loads", "What loads where"],
    ]) {
      await follow(page, link, name);
      await collect(page);
    }
  });
  await withPage(DIFF, collect);
  assert.equal(queries.size, 15);
  for (const query of queries) {
    assert.ok(
      sql(query, ["library.fatbin", "--attach", "old=old.cubin", "--attach", "new=new.cubin"]).length > 0,
      query,
    );
  }
});

test("names, paths and source text stay text", async () => {
  const placeholder = "name_that_the_tests_overwrite_with_markup";
  const markup = "</script><img src=x onerror=alert(1)>".padEnd(placeholder.length, "!");
  const file = join(scratch, "<img src=x onerror=alert(3)>.cubin");
  writeFileSync(file, readFileSync(join(fixtures, "new.cubin"), "latin1").replaceAll(placeholder, markup), "latin1");
  assert.ok(cuxray(["ls", file]).includes(markup));
  /** @param {import("playwright-core").Page} page @param {string} text */
  const showsAsText = async (page, text) => {
    await page.getByText(text).first().waitFor();
    assert.equal(await page.locator("img").count(), 0);
  };
  await withPage(["report", file, "--source-root", ".", "--threads", "256"], async (page) => {
    await showsAsText(page, "alert(3)>.cubin");
    await follow(page, markup, "Source and SASS");
    await showsAsText(page, "// </script><img src=x onerror=alert(2)>");
    await follow(page, "Size", "Size");
    await page.locator('.inner[title*="!!!!"]').click();
    await showsAsText(page, markup);
  });
  await withPage(["diff", "old.cubin", file], (page) => showsAsText(page, markup));
});

test("both themes can be chosen, and nothing overflows a laptop's screen", () =>
  withGemm(async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await page.getByRole("button", { name: "light and dark" }).press("Enter");
    assert.equal(await background(), light);
    await page.setViewportSize({ width: 1024, height: 700 });
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  }));
