// One kernel's page, held against `cuxray sql`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chosenPc, column, GEMM, GEMM_PAGE, panel, sql, tile, withPage } from "./support.js";

const listed = sql(
  `select pc, text, line, live_regs, is_spill from instructions where ${GEMM} and not is_padding order by pc`,
);

test("the pressure curve marks the peak, the loops and the spills, and follows every click", () =>
  withPage(GEMM_PAGE, async (page) => {
    const [code, pressure] = [await listed, panel(page, "Register pressure")];
    assert.ok((await pressure.locator(".spills line").count()) > 0);
    assert.equal(
      await pressure.locator(".loops > *").count(),
      (await sql(`select 1 from cfg_loops where ${GEMM}`)).length,
    );
    assert.match(await pressure.innerText(), new RegExp(`Peak of ${Math.max(...code.map((it) => it.live_regs))} `));
    const chart = await pressure.locator("svg").boundingBox();
    assert.ok(chart);
    const chosen = [];
    for (const share of [0.2, 0.8, 0.5, 0.3]) {
      const x = chart.x + share * chart.width;
      await page.mouse.click(x, chart.y + 100);
      const [pc, marker] = [await chosenPc(page), await pressure.locator(".marker").boundingBox()];
      assert.ok(marker && Math.abs(marker.x - x) < 3, `the marker is at ${marker?.x}, and the click was at ${x}`);
      assert.equal(await page.locator("[aria-selected=true] .live").innerText(), String(code[pc / 16].live_regs));
      chosen.push(pc);
    }
    assert.ok(chosen[0] < chosen[3] && chosen[3] < chosen[2] && chosen[2] < chosen[1], String(chosen));
  }));

test("a source line leads to its SASS, and the keyboard walks on", () =>
  withPage(`${GEMM_PAGE}&line=25`, async (page) => {
    const [code, chosen] = [await listed, page.locator(".sass [aria-selected=true] .text")];
    assert.equal(await chosenPc(page), code.find(({ line }) => line === 25).pc);
    const first = code.findIndex(({ line }) => line === 20);
    await page.getByRole("button", { name: "sum[i][j] += left" }).click();
    assert.equal(await chosen.textContent(), code[first].text);
    assert.match(await page.locator(".source .marked").innerText(), /^20\b/);
    await page.getByRole("listbox").press("ArrowDown");
    assert.equal(await chosen.textContent(), code[first + 1].text);
    await page.keyboard.press("End");
    assert.equal(await chosen.textContent(), "EXIT");
  }));

test("buttons and keys go from spill to spill, and round", () =>
  withPage(`${GEMM_PAGE}&pc=0`, async (page) => {
    const spills = (await listed).filter((it) => it.is_spill).map((it) => it.pc);
    await page.getByRole("button", { name: "Next spill" }).click();
    assert.equal(await chosenPc(page), spills[0]);
    await page.keyboard.press("n");
    assert.equal(await chosenPc(page), spills[1]);
    await page.getByRole("button", { name: "Previous spill" }).dblclick();
    assert.equal(await chosenPc(page), spills.at(-1));
    // ptxas counts 536 bytes, four to an instruction.
    await page.getByText("Spill 134 of 134").waitFor();
  }));

test("the GPU selector switches every what-if", () =>
  withPage(GEMM_PAGE, async (page) => {
    const launch = "gpu_arch, regs, threads, smem, barriers";
    const fits =
      await sql(`select gpu, basis, occupancy(${launch}) as pct, nearest_cliff(${launch})['summary'] as cliff,
      bound, attainable_tflops from (select function_id, gpu, gpu_arch, basis, bound, attainable_tflops from what_if)
      join kernels using (function_id) where ${GEMM} and gpu in ('H100', 'RTX 2080 Ti', 'RTX 4090')`);
    assert.equal(fits.length, 3);
    for (const { gpu, basis, pct, cliff, bound, attainable_tflops } of fits) {
      await page.getByLabel("GPU").selectOption(gpu);
      assert.equal(await tile(page, "Occupancy"), `${+pct.toFixed(1)}%`);
      const occupancy = await panel(page, "Occupancy").innerText();
      assert.ok(occupancy.includes(`${basis} on ${gpu}`) && occupancy.includes(cliff), occupancy);
      const verdict = `bound by ${bound}, at ${+attainable_tflops.toPrecision(3)} TFLOP/s`;
      assert.ok((await panel(page, "Roofline").innerText()).includes(verdict), verdict);
    }
  }));

test("an FP8 kernel gets the FP8 roof", () =>
  withPage("awkward#kernel?name=fp8_product&arch=sm_89&gpu=H100", async (page) => {
    // NVIDIA gives 1,979 TFLOP/s for FP8, and half that for FP16.
    assert.match(await panel(page, "Roofline").innerText(), /FP8 peak 1,980/);
    await page.getByLabel("GPU").selectOption("A100");
    assert.match(await panel(page, "Roofline").innerText(), /No FP8 rate/);
  }));

test("the mix, the accesses and the diagnosis are those of the tables", () =>
  withPage(GEMM_PAGE, async (page) => {
    const [mix, [worst], [diagnosis]] = await Promise.all([
      sql(`select sum(instrs) as n from instruction_mix where ${GEMM} group by category order by n desc`),
      sql(
        `select per_request, pc from accesses where ${GEMM} order by per_request / ideal desc nulls last, pc limit 1`,
      ),
      sql(`select primary_bottleneck from bottlenecks where ${GEMM}`),
    ]);
    assert.deepEqual(
      await page.locator(".counts text").allTextContents(),
      mix.map(({ n }) => String(n)),
    );
    assert.equal(await page.locator(".verdict").textContent(), diagnosis.primary_bottleneck);
    assert.equal(+(await column(panel(page, "Memory accesses"), "Per request"))[0], worst.per_request);
    await panel(page, "Memory accesses").getByRole("cell").nth(1).click();
    assert.equal(await chosenPc(page), worst.pc);
  }));
