// The views of a whole library and of a diff, held against the program's other answers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chosenPc, column, cuxray, follow, LIBRARY, MARKED_UP, panel, sql, tile, withPage } from "./support.js";

test("the kernels go by the figures that stand first, and sort and search by any", () =>
  withPage("report", async (page) => {
    const kernels = panel(page, "Kernels");
    assert.match(await kernels.innerText(), /Worst first: .* most bytes spilled, then lowest occupancy/);
    // As in fixtures/page/recorded.txt.
    assert.deepEqual(await column(kernels, "Spills"), ["536 B", "512 B", "0 B", "0 B", "0 B", "0 B"]);
    const occupancies = (await column(kernels, "Occupancy")).slice(2).map((it) => Number(it.replace(/[~%]/g, "")));
    assert.deepEqual(
      occupancies,
      occupancies.toSorted((a, b) => a - b),
    );
    assert.equal(await tile(page, "Spilling"), "2");
    const regs = (await sql("select regs from kernels order by regs desc")).map((row) => String(row.regs));
    await kernels.getByRole("button", { name: "Registers" }).click();
    assert.deepEqual(await column(kernels, "Registers"), regs);
    await page.keyboard.press("Enter");
    assert.deepEqual(await column(kernels, "Registers"), regs.toReversed());
    await kernels.getByRole("button", { name: "#" }).click();
    assert.deepEqual(await column(kernels, "#"), ["1", "2", "3", "4", "5", "6"]);
    await page.getByRole("searchbox").fill("absent");
    assert.match(await kernels.innerText(), /Nothing matches “absent”/);
  }));

test("overloads and instances that differ deep in their names can be told apart", () =>
  withPage("awkward#kernels?q=sm_89", async (page) => {
    const names = (await column(panel(page, "Kernels"), "Kernel")).sort();
    assert.deepEqual(names, [
      "fp8_product",
      "nested<…<3>>>, …>",
      "nested<…<4>>>, …>",
      "scale(double*)",
      "scale(float*)",
    ]);
    for (const name of names) {
      const picked = await sql("select distinct name from kernels", ["page/awkward.fatbin", "--kernel", name]);
      assert.equal(picked.length, 1, name);
    }
  }));

test("loads has products for headings, shows a partly native file as such, and names its kernels", () =>
  withPage("awkward#loads", async (page) => {
    const matrix = panel(page, "What loads where");
    assert.match(await matrix.getByRole("columnheader", { name: "sm_80" }).innerText(), /^A100\n/);
    assert.match(await matrix.getByRole("columnheader", { name: "sm_89" }).innerText(), /RTX 4090/);
    const cell = (/** @type {string} */ device) => matrix.getByRole("button", { name: `awkward.fatbin on ${device}:` });
    // One of the five kernels is empty before sm_89.
    const verdicts = await Promise.all(["sm_75", "sm_80", "sm_89", "sm_90"].map((device) => cell(device).innerText()));
    assert.deepEqual(verdicts, ["missing", "80% native", "native", "jit"]);
    await cell("sm_80").click();
    await page.reload();
    const kernels = panel(page, "Kernels of the file");
    await kernels.waitFor();
    assert.deepEqual(await column(kernels, "Status"), ["stub", "native", "native", "native", "native"]);
    assert.match((await column(kernels, "Kernel"))[0], /^fp8_product.*empty in the sm_80 cubin/);
    await follow(page, "fp8_product", "Source and SASS");
    assert.equal(await page.locator(".title .badge").first().innerText(), "sm_80");
  }));

test("advice opens on the ranked findings, and a finding at its own line", () =>
  withPage("advice", async (page) => {
    const inputs = [LIBRARY, MARKED_UP, "--threads", "128"];
    const findings = await sql(
      "select score, pc, line from findings order by score desc, function_id, rule, pc",
      inputs,
    );
    const scores = findings.map(({ score }) => score.toFixed(1));
    assert.deepEqual(await column(panel(page, "Findings"), "Score"), scores);
    const links = await page.locator("tbody a").evaluateAll((all) => all.map((link) => link.className));
    // A kernel opens at its peak by itself, so the last of its findings is the telling one.
    const at = links.findLastIndex((kind, at) => kind !== "brief" && findings[at].pc !== null);
    await page.locator("tbody tr").nth(at).locator("td").last().click();
    assert.equal(await chosenPc(page), findings[at].pc);
    assert.equal(await page.locator(".source .marked .gutter").innerText(), String(findings[at].line));
    const box = await panel(page, "Source and SASS").boundingBox();
    assert.ok(box && box.y >= 50 && box.y < 100, `the listing is at ${box?.y}`);
  }));

test("every row answers a click", async () => {
  for (const address of [
    "advice#kernels",
    "advice#sizes?in=sm_80",
    "advice#sizes?in=compute_90&in=gemm<…>",
    "advice#loads",
    "diff",
  ]) {
    await withPage(address, async (page) => {
      const [rows, start] = [page.locator("tbody tr:has(td)"), new URL(page.url()).hash];
      assert.ok((await rows.count()) > 1, address);
      for (const row of [rows.first(), rows.last()]) {
        const before = [await page.locator("main").innerText(), await page.evaluate(() => scrollY)];
        await row
          .locator("> *")
          .first()
          .click({ position: { x: 2, y: 2 } });
        assert.notDeepEqual(
          [await page.locator("main").innerText(), await page.evaluate(() => scrollY)],
          before,
          address,
        );
        await page.evaluate((hash) => location.assign(hash || "#"), start);
      }
    });
  }
});

test("a filter that matches nothing is said", () =>
  withPage("unmatched", async (page) => {
    assert.equal(await page.locator(".tiles").count(), 0);
    for (const tab of ["Kernels", "Findings", "Loads", "Size"]) {
      await page.getByRole("link", { name: tab }).click();
      assert.match(await page.locator("main").innerText(), /No (kernel|function) matches --kernel absent\./, tab);
    }
  }));

test("size groups three ways, with the totals of the command", () =>
  withPage("size", async (page) => {
    const text = await cuxray("size", LIBRARY, "page/awkward.fatbin", "--group", "template");
    const lines = text.split("\n").map((line) => line.split(/ {2,}/));
    /** Each line of the command ends in bytes in the file and their share. @param {string} heading */
    const assertSame = async (heading) => {
      const [names, sizes] = [await column(panel(page, "Size"), heading), await column(panel(page, "Size"), "Size")];
      const named = names.filter((name) => !name.startsWith("["));
      assert.ok(named.length >= 2);
      assert.deepEqual(
        sizes.slice(0, named.length),
        named.map((name) => lines.find(([first]) => first.endsWith(name))?.at(-2)),
      );
      return named;
    };
    assert.equal(await tile(page, "Total"), lines.find(([first]) => first === "total")?.at(-2));
    const [largest] = await assertSame("Architecture");
    assert.match(await page.locator(".outer").first().innerText(), new RegExp(`^${largest}`));
    await page.getByLabel("Group").selectOption("template");
    await assertSame("Template");
    await page.getByLabel("Group").selectOption("file");
    await assertSame("File");
  }));

test("with --arch, the sizes of device code are all of that target", () =>
  withPage("one_arch", async (page) => {
    const [stored] = await sql(
      "select bytes(sum(file_size)) as file_size, bytes(sum(size)) as size from images where arch = 'sm_89'",
      ["page/awkward.fatbin"],
    );
    assert.deepEqual([await tile(page, "Device code"), await tile(page, "Unpacked")], [stored.file_size, stored.size]);
    assert.match(await page.locator(".tiles").innerText(), /2 files with CUDA code.*sm_89 only.*sm_89 only/s);
  }));

test("a diff leads with what got worse, then shows the instructions", () =>
  withPage("diff", async (page) => {
    // As in fixtures/page/recorded.txt.
    assert.match(await page.locator(".panel").first().innerText(), /^What got worse.*gemm<8>.*spill bytes 0 → 536/s);
    await page.getByRole("button", { name: "gemm<8>" }).click();
    assert.ok((await page.locator(".added", { hasText: "STL" }).count()) > 0);
    assert.equal(await page.locator(".removed", { hasText: "STL" }).count(), 0);
  }));
