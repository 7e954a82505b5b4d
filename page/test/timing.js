// The views of measured and of estimated time.

import assert from "node:assert/strict";
import { test } from "node:test";
import { column, follow, panel, sql, TRANSPOSE, tile, withPage } from "./support.js";

/** @param {number} us */
const shown = (us) => `${+us.toPrecision(3)} µs`;

test("a trace gives its kernels by time, and a timeline that zooms and leads to them", () =>
  withPage("trace", async (page) => {
    const launches = await sql(
      `select start_ns - min(start_ns) over () as start, duration_ns, demangle(reported_name) as name,
        sum(duration_ns) over (partition by first_launch_id) as total from launches order by launch_id`,
      ["profiles/compiled.json.gz"],
    );
    const hottest = launches.toSorted((a, b) => b.total - a.total)[0];
    assert.equal(await tile(page, "Launches"), String(launches.length));
    assert.equal((await column(panel(page, "Hot kernels"), "Time"))[0], shown(hottest.total / 1000));
    const [bars, chart] = [page.locator(".launches rect"), await panel(page, "Timeline").locator("svg").boundingBox()];
    assert.ok(chart);
    await page.mouse.move(chart.x + 0.25 * chart.width, chart.y + 30);
    await page.mouse.down();
    await page.mouse.move(chart.x + 0.3 * chart.width, chart.y + 30);
    await page.mouse.up();
    await page.reload();
    await bars.first().waitFor();
    const params = new URLSearchParams(page.url().split("?").at(-1));
    const [from, to] = ["from", "to"].map((name) => Number(params.get(name)));
    const end = Math.max(...launches.map((it) => it.start + it.duration_ns));
    assert.deepEqual(
      [from, to].map((ns) => (ns / end).toFixed(2)),
      ["0.25", "0.30"],
    );
    const inside = launches.filter((it) => it.start + it.duration_ns >= from && it.start <= to);
    assert.equal(await bars.count(), inside.length);
    await bars.nth(1).click({ force: true });
    assert.equal(await page.locator(".title code").textContent(), inside[1].name);
    assert.match(await panel(page, "Launches").innerText(), /No input holds it/);
  }));

test("stalls and executed counts stand beside the source, also in a callee", () =>
  withPage("stalls", async (page) => {
    await follow(page, "two_loops", "Source and SASS");
    const line = page.locator(".source .marked");
    assert.match(await line.innerText(), /i < often.*long scoreboard/s);
    assert.ok(Number.parseFloat(await line.locator(".share").innerText()) > 90);
    // 264 blocks of 8 warps go 30 times round the loop.
    assert.equal(await page.locator("[aria-selected=true] .executed").innerText(), "63.4K");
    await page.getByText("warps execute it 63,360 times").waitFor();
    await follow(page, "Hot", "Hot kernels");
    await follow(page, "caller", "Source and SASS");
    await follow(page, "walk", "Source and SASS");
    assert.match(await line.innerText(), /threadIdx.x \* STRIDE.*long scoreboard/s);
  }));

test("an estimate shows what bounds it, and where its time goes", () =>
  withPage("estimate", async (page) => {
    const [estimate] = await sql("select time_us, l1_us, dram_us from estimates", TRANSPOSE);
    assert.equal(await tile(page, "Estimated time"), shown(estimate.time_us));
    const bounds = panel(page, "Estimate").getByRole("listitem");
    // Its column of shared memory lies in one bank.
    assert.match((await bounds.nth(0).textContent()) ?? "", new RegExp(`^l1${shown(estimate.l1_us)}`));
    assert.match((await bounds.nth(1).textContent()) ?? "", new RegExp(`^dram${shown(estimate.dram_us)}`));
    const shares = await page.locator(".source button .share").allTextContents();
    assert.ok(
      Math.abs(shares.reduce((sum, text) => sum + (Number.parseFloat(text) || 0), 0) - 100) < 1,
      String(shares),
    );
    await page.getByRole("listbox").press("Home");
    // 128 by 128 blocks of 8 warps.
    await page.getByText("warps execute it 131,072 times").waitFor();
    assert.deepEqual(await column(await follow(page, "Estimates", "Estimates"), "Bound"), ["l1"]);
  }));

test("the variants of tune are plotted and ranked, and one that does not run says why", () =>
  withPage("tune", async (page) => {
    assert.deepEqual(await column(panel(page, "Ranking"), "Variant"), ["PAD=1 ROWS=8", "PAD=0 ROWS=8"]);
    assert.match(await panel(page, "These do not run").innerText(), /PAD=1 ROWS=64.*2048 threads/);
    assert.equal(await page.getByLabel("x axis").inputValue(), "PAD");
    await page.getByLabel("x axis").selectOption("Shared memory");
    await page.reload();
    const dots = page.locator(".variants circle");
    const [slow, fast] = [await dots.nth(0).boundingBox(), await dots.nth(1).boundingBox()];
    assert.ok(slow && fast && fast.y > slow.y && fast.x > slow.x, "padding takes more memory and less time");
    await dots.nth(0).hover({ force: true });
    await page.getByText("#2 PAD=0 ROWS=8").waitFor();
    await dots.nth(0).click({ force: true });
    assert.match(await page.locator(".title").innerText(), /PAD=0 ROWS=8/);
    assert.match(await panel(page, "Estimate").innerText(), /bound by l1/);
  }));
