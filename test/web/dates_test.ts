/** A date holds for a whole page and its links, and a mistake in one keeps the page. */
import assert from "node:assert/strict";
import { runIndex } from "../support/chain.ts";
import { DatedChain, nodeOf } from "../support/dated_chain.ts";
import { browsing } from "../support/pages.ts";
import { core, DOWN, knots, publishRounds, ROUNDS, UNTESTED } from "../support/past.ts";
import { replay } from "../support/replay.ts";
import { serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";

const TODAY = new Date().toISOString().slice(0, 10);
const CHAIN = new DatedChain().grow(90, 3, [5, 30, 900]);
const TABLES = replay(CHAIN.blocks);
const DAYS = TABLES.chain_days.map((line) => line.split(","));
const dayUpTo = (test) => {
  const [day, , height, ...figures] = DAYS.findLast(test);
  return { day, height: Number(height), supply: Number(figures.at(-3)), funded: figures.at(-1) };
};
const number = (text: string) => Number(text.replaceAll(",", ""));

testEachStore(
  "the coins of a past date or block are all of one block, and so are the pages that they link to",
  async (store) => {
    await using node = nodeOf(CHAIN);
    await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
    await using site = await serving([...store.flags, "--rpc-url", node.url]);
    const { open, submit, download } = browsing(site);
    const then = dayUpTo(([day]) => day < "2013");
    assert.ok(then.height > 20 && then.height < 70);
    const past = replay(CHAIN.blocks.slice(0, then.height + 1));

    const coins = await open("/coins?to=2012");
    assert.deepEqual(coins.figures.slice(0, 2).map(number), [then.supply / 1e8, Number(then.funded)]);
    const bands = past.address_bands.map((line) => line.split(",").map(Number)).sort((a, b) => b[0] - a[0]);
    assert.deepEqual(
      coins.card("distribution").rows.map((row) => [number(row[1]), number(row[3])]),
      bands.map(([, , addresses, balance]) => [addresses, balance / 1e8]),
    );
    assert.equal(coins.card("distribution").rows[0][4], `${(100 * bands[0][3] / then.supply).toFixed(1)}%`);
    for (const id of ["distribution", "script-types", "coin-ages"]) {
      assert.match(coins.card(id).text, new RegExp(`block ${then.height}\\b`));
      assert.match((await download(coins.card(id).link("CSV"))).name, new RegExp(`^[a-z-]+-block-${then.height}.csv$`));
    }

    const rich = await open(coins.link("Rich list"));
    const [, address, balance] = past.address_ranks.find((line) => line.startsWith("1,")).split(",");
    assert.deepEqual(rich.rows[0].slice(1, 3), [address, rich.rows[0][2]]);
    assert.equal(number(rich.rows[0][2]), balance / 1e8);
    assert.equal(number((await open(rich.link(address))).figures[0]), balance / 1e8);
    assert.equal((await download(rich.link("CSV"))).lines.length, 1 + past.address_ranks.length);

    const yearly = await open(`${coins.links.findLast(([words]) => words === "Supply")[1]}&step=year`);
    assert.deepEqual(yearly.rows.map(([when]) => when), [`${then.day}, block ${then.height}`]);
    const years = await open("/coins/supply_sat?step=year");
    assert.equal(years.rows.at(-1)[0], `2012-12-31, block ${then.height}`);
    assert.match(years.whole, /<title>Bitcoin regtest: Supply, 2012 to 201\d · /);

    const height =
      DAYS.map(([, first, last]) => [Number(first), Number(last)]).findLast(([first, last]) =>
        first < last && last < 90
      )[0];
    const found = await open((await submit("/search", { q: `block ${height}` })).headers.get("location"));
    assert.match(found.text, new RegExp(`As of block ${height - 1} .*the last up to block ${height}\\.`));
    assert.equal(number(found.figures[0]), dayUpTo(([, , last]) => last <= height).supply / 1e8);

    const early = await open("/coins?to=2011&step=month");
    assert.deepEqual([early.status, early.field("to"), early.figures], [400, "2011", []]);
    assert.equal(early.mistake.link(DAYS[0][0]), `/coins?to=${DAYS[0][0]}&step=month`);
    const late = await open(`/address/${address}?at=2020-01-01`);
    assert.deepEqual([late.status, late.field("at"), late.figures], [400, "2020-01-01", []]);
    assert.deepEqual((await open(late.mistake.link(TODAY))).figures, (await open(`/address/${address}`)).figures);
    for (const path of ["/rich-list?at=2012-01-05", "/rich-list?rank=9999", "/coins/fees?from=2020"]) {
      const { status, mistake } = await open(path);
      assert.deepEqual([status, (await open(mistake.links.at(-1)[1])).status], [400, 200], path);
    }
    const wallet = await submit("/search", {
      q: past.address_ranks.slice(0, 2).map((line) => line.split(",")[1]).join(" "),
      at: "2020-01-01",
    });
    assert.deepEqual([wallet.status, wallet.field("at"), /name="wallet" value="\S{20}/.test(wallet.html)], [
      400,
      "2020-01-01",
      true,
    ]);
  },
);

testEachStore(
  "the network of a past date has that day's counts and shares, and each link narrows that day's list",
  async (store) => {
    await publishRounds(store, {
      ...ROUNDS,
      "2026-03-04T00:00": { a: core(30), b: UNTESTED, c: DOWN, o: core(30) },
      "2026-03-11T00:00": { a: knots(29), b: knots(29), c: core(30), o: knots(29) },
    });
    await using site = await serving(store.flags);
    const { open, download } = browsing(site);
    const hosts = async (path: string) => (await open(path)).rows.map(([address]) => address);

    const page = await open("/network?to=2026-03-03");
    assert.deepEqual([page.figures[0], page.text.includes("The network as of 2026-03-03")], ["3", true]);
    assert.match(page.card("clients").text, /Core266\.7%Knots133\.3%/);
    assert.deepEqual(page.card("trend-client").rows, [
      ["2026-03-03", "3", "2 (66.7%)", "1 (33.3%)"],
      ["2026-03-01", "2", "1 (50.0%)", "1 (50.0%)"],
    ]);
    assert.deepEqual(await download(page.card("trend-client").link("CSV")), {
      name: "nodes-by-client-2026-03-01-to-2026-03-03.csv",
      lines: [
        "time,complete,All,Core,Knots,Core (share),Knots (share)",
        "2026-03-01,true,2,1,1,0.5,0.5",
        `2026-03-03,true,3,2,1,${2 / 3},${1 / 3}`,
      ],
    });
    for (const id of ["clients", "trend-client"]) {
      assert.deepEqual(await hosts(page.card(id).link("Knots")), [
        "12.0.0.1:8333",
      ]);
    }
    assert.deepEqual(await hosts(page.card("countries").link("Germany")), ["11.0.0.1:8333"]);

    const cores = await open(page.card("clients").link("Core"));
    assert.match(cores.text, /1–2 of 2.*66\.7% of all 3/);
    assert.deepEqual(await hosts(cores.link("Germany")), ["11.0.0.1:8333"]);
    const file = await download(cores.link("CSV"));
    assert.deepEqual([file.name, file.lines.length], ["nodes-at-2026-03-03-client-Core.csv", 3]);
    assert.match((await open(cores.link("11.0.0.1:8333"))).card("facts").text, /ClientCore/);
    assert.match((await open("/node/11.0.0.1:8333")).card("facts").text, /ClientKnots/);

    const partial = await open("/network?from=2026-03-04&to=2026-03-04");
    assert.match(partial.text, /This was a partial sweep/);
    for (const id of ["history", "trend-client"]) assert.equal(partial.card(id).rows[0][0], "2026-03-04 (partial)");
    assert.match((await open("/network?to=2026-03-02")).text, /No run finished on 2026-03-02.*As of 2026-03-01 05:00/);

    // The run of 4 March is partial, and that of the first did not dial Tor, so the third is the one to compare with.
    assert.match(
      (await open("/")).text,
      /nodes4on 2026-03-11▲ Up 33\.3% since 2026-03-03Knots 29's share of the nodes75\.0%.*?Up 41\.7 points/,
    );
    assert.doesNotMatch((await open("/?to=2026-03-03")).text, /▲|▼|No change/);
  },
);

Deno.test("a trend has the nodes that are in none of its lines", async () => {
  await using store = await emptyStore("sqlite");
  const nodes = Object.fromEntries(
    [30, 30, 29, 28, 27, 26, 25, 24].map((version, index) => [`11.0.0.${index}`, core(version)]),
  );
  await publishRounds(store, { "2026-03-01T00:00": nodes });
  await using site = await serving(store.flags);
  const { text, rows } = (await browsing(site).open("/network/trend-version?show=shares")).card("trend-version");
  assert.deepEqual([rows[0].slice(1, 3), rows[0].at(-1)], [["8", "2 (25.0%)"], "2 (25.0%)"]);
  assert.match(text, /25%.*Other/);
});

Deno.test("a mistake keeps the form and its text, and names the nearest date that works", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, { ...ROUNDS, "2026-03-31T00:00": { a: core(30) } });
  await using site = await serving(store.flags);
  const { open, submit } = browsing(site);
  for (
    const [path, field, typed, status, nearest] of [
      ["/network/nodes?client=Core", "at", "2026-03-05", 404, "2026-03-03"],
      ["/network/nodes?client=Core", "at", "2026-3-32", 400, "2026-03-31"],
      ["/network/nodes?client=Core", "at", "2099-01-01", 404, TODAY],
      ["/network/nodes?status=missing", "at", "2026-03-03", 400, TODAY],
      ["/network/nodes?trait=far-behind", "at", "2026-03-03", 400, TODAY],
      ["/network?step=week", "to", "2025", 400, "2026-03-01"],
      ["/network/history?step=week", "from", "2026-04", 400, "2026-03-31"],
      ["/node/11.0.0.1:8333?from=2026", "to", "2026-03-99", 400, "2026-03-31"],
    ]
  ) {
    const page = await open(`${path}&${field}=${typed}`);
    assert.deepEqual([page.status, page.field(field), page.figures, page.rows], [status, typed, [], []], typed);
    assert.equal(page.mistake.link(nearest), `${path}&${field}=${nearest}`);
    assert.equal((await open(page.mistake.link(nearest))).status, 200, typed);
  }
  const posted = await submit("/network/nodes", { search: "Core", at: "2026-03-05" });
  assert.deepEqual([posted.field("search"), posted.field("at")], ["Core", "2026-03-05"]);
  const today = await open(`/network/nodes?at=${TODAY}`);
  assert.deepEqual([today.rows, today.field("at")], [(await open("/network/nodes")).rows, TODAY]);
  assert.equal(
    (await open("/network/nodes?client=Core&page=0")).mistake.link("Go on without it"),
    "/network/nodes?client=Core",
  );
  const planted = await open(`/network?to=${encodeURIComponent("Run: bitcensus index --full")}`);
  assert.deepEqual([planted.status, planted.html.includes("<code>")], [400, false]);
});
