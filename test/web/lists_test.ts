/** A list can be paged both ways and downloaded whole, and its figures can be read at mainnet's size. */
import assert from "node:assert/strict";
import { openStore } from "../../src/app/stores.ts";
import { tipOf } from "../../src/queries/index/reader.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { timeAxis, valueAxis } from "../../src/web/charts/axes.ts";
import { UNITS } from "../../src/web/charts/units.ts";
import { percent } from "../../src/web/widgets/text.tsx";
import { runIndex } from "../support/chain.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { browsing } from "../support/pages.ts";
import { serving } from "../support/site.ts";
import { emptyStore, targetOf } from "../support/stores.ts";

Deno.test("an address's lists page older and newer, and each file holds the whole of what it is named for", async () => {
  await using store = await emptyStore("sqlite");
  const [chain, random] = [new DatedChain(), new SeededRandom(1)];
  const payee = PAYEES.keyhash(random);
  for (let block = 0; block < 135; block++) {
    const others = Object.values(PAYEES).map((make) => ({ ...make(random), value: 1 + block }));
    chain.add([{ inputs: [], outputs: [{ ...payee, value: 1000 }, ...others] }]);
  }
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await using site = await serving([...store.flags, "--rpc-url", node.url]);
  const { open, download } = browsing(site);

  for (const [list, size] of [["transactions", 25], ["blocks", 50]]) {
    let card = (await open(`/address/${payee.address}?list=${list}`)).card("changes");
    const seen = [];
    for (const words of ["Older", "Newer"]) {
      while (card.link(words) !== undefined) {
        assert.match(card.link(words), /#changes$/);
        card = (await open(card.link(words))).card("changes");
        seen.push([Number(card.rows[0][0]), Number(/Page (\d+)/.exec(card.text)[1])]);
      }
    }
    const pages = Array.from({ length: Math.ceil(135 / size) }, (_, index) => [135 - size * index, index + 1]);
    assert.deepEqual(seen, [...pages.slice(1), ...pages.slice(0, -1).reverse()]);
    const { name, lines } = await download(card.link("CSV"));
    assert.deepEqual([name.includes(payee.address), lines.length], [true, 1 + 135]);
  }
  assert.match((await open(`/address/${payee.address}?from=block:101`)).text, /Transactions: 35\. Page 1 of 2/);

  const scripts = (await open("/coins/scripts")).card("scripts");
  assert.equal(scripts.rows[0].length, 1 + 10);
  assert.equal(
    new Set((await download(scripts.link("CSV"))).lines.slice(1).map((line) => line.split(",")[3])).size,
    10,
  );
  const rich = await open("/rich-list?page=2");
  const [, total] = /51–100 of (\d+)/.exec(rich.text);
  assert.equal((await download(rich.link("CSV"))).lines.length, 1 + Number(total));
});

Deno.test("a share keeps two digits of its distance from 0% and from 100%", () => {
  const supply = 19_900_000;
  assert.deepEqual(
    [248_597, 140_575, 2000, 100, supply - 5000, supply, 0].map((coins) => percent(coins, supply)),
    ["1.2%", "0.71%", "0.010%", "0.00050%", "99.975%", "100.0%", "0.0%"],
  );
});

Deno.test("axes have years and round numbers, and a year's end is drawn at the year's end", () => {
  const labels = ({ ticks }) => ticks.map(({ label }) => label);
  const valued = (...values) => values.map((value) => ({ when: "2024-01-01", values: [value] }));
  const dated = (...dates) => dates.map((when) => ({ when, values: [] }));
  assert.deepEqual(labels(valueAxis(valued(317), UNITS.count, false)), ["0", "100", "200", "300", "400"]);
  assert.deepEqual(labels(valueAxis(valued(12e6, 57e6), UNITS.count, true)), ["10M", "20M", "50M", "100M"]);
  assert.equal(labels(valueAxis(valued(1e-9, 0.98), UNITS.share, true)).at(-1), "100%");
  assert.deepEqual(labels(valueAxis(valued(100, 100), UNITS.count, true)), ["50", "100"]);
  const rates = valueAxis(valued(0, 7e6, 9.5e20), UNITS.hashRate, true);
  assert.deepEqual([labels(rates), rates.place(0)], [
    ["M", "G", "T", "P", "E", "Z"].map((each) => `1 ${each}H/s`),
    undefined,
  ]);

  assert.deepEqual(labels(timeAxis(dated("2019-03-17", "2024-03-17"))), ["2020", "2021", "2022", "2023", "2024"]);
  assert.deepEqual(labels(timeAxis(dated("2024-03-17", "2024-03-19"))), ["17 Mar 2024", "18 Mar", "19 Mar"]);
  const { xs, ticks } = timeAxis(dated("2020-12-31", "2023-12-31", "2026-12-31"));
  assert.ok(Math.abs(xs[1] - ticks.find(({ label }) => label === "2024").position) <= 1);
});

Deno.test("a list of unspent addresses is that of `ranks`, and warns if the index may have missed some", async () => {
  await using store = await emptyStore("sqlite");
  await using node = nodeOf(new DatedChain().grow(60, 3, [900]));
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await using site = await serving(store.flags);
  const { open } = browsing(site);
  const query = "at=2015-12-31&unspentSince=2013-12-31";
  const { items } = (await site.get(`/v1/ranks?${query}`)).json;
  const page = await open(`/rich-list?${query}`);
  assert.ok(items.length > 1);
  assert.deepEqual(page.rows.map(([, address]) => address), items.map(({ address }) => address));
  assert.match(page.text, /Of the first 1,000 ranks/);
  assert.doesNotMatch(page.text, /miss some/);
  for (
    const [field, wrong] of [["at", "at=2011-01-31&unspentSince=2011-01-01"], [
      "unspentSince",
      "at=2013-12-31&unspentSince=2015-12-31",
    ]]
  ) {
    assert.match((await open(`/rich-list?${wrong}`)).html, new RegExp(`name="${field}"[^>]*aria-invalid`));
  }

  await using opened = openStore(targetOf(store.db), "regtest");
  const index = await opened.index();
  const tip = await tipOf(index);
  const change = () => Promise.resolve({ sentinel: tip.sentinel });
  await index.commit({ from: tip, to: { ...tip, heightsExact: false }, time: tip.updatedAt, change });
  assert.match((await open("/rich-list?unspentSince=2013-12-31")).text, /miss some.* bitcensus index --full/);
});
