/** The search takes the words that people use, and says what it takes when it finds nothing. */
import assert from "node:assert/strict";
import { Geo } from "../../src/geo/geo.ts";
import { runIndex } from "../support/chain.ts";
import { DatedChain, nodeOf } from "../support/dated_chain.ts";
import { browsing } from "../support/pages.ts";
import { core, knots, publishRounds } from "../support/past.ts";
import { EVERYDAY_GEO, EVERYDAY_NODES, EVERYDAY_SEARCHES, serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

Deno.test("everyday words find the same nodes in the search box, the list's form and the API", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, { "2026-03-01T00:00": EVERYDAY_NODES }, { geo: EVERYDAY_GEO });
  await using site = await serving(store.flags);
  const { open, submit } = browsing(site);
  const found = async (path: string, fields) => {
    const location = (await submit(path, fields)).headers.get("location");
    if (location?.startsWith("/node/")) return [decodeURI(location.slice("/node/".length))];
    return location && (await open(location)).rows.map(([address]) => address);
  };
  for (const [search, hosts] of Object.entries(EVERYDAY_SEARCHES)) {
    const expected = hosts.map((host) => `${host}:8333`);
    assert.deepEqual(await found("/search", { q: search }), expected, search);
    assert.deepEqual(await found("/network/nodes", { search }), expected, search);
    assert.equal((await site.get(`/v1/nodes?${new URLSearchParams({ search })}`)).json.total, hosts.length, search);
  }
  const order = async (query: string) => (await site.get(`/v1/nodes?${query}`)).json.nodes.map(({ host }) => host);
  const byNumber = ["9.29.0.1", "11.0.0.4", "11.0.0.10", "111.0.0.4", "2a01:4f8::1", "2a01:4f8::10"];
  assert.deepEqual([await order(""), await order("sort=host"), await order("sort=-host")], [
    byNumber,
    byNumber,
    byNumber.toReversed(),
  ]);
});

Deno.test("a search opens a block, a date or an address, and otherwise keeps its text and says what it takes", async () => {
  await using store = await emptyStore("sqlite");
  const chain = new DatedChain().grow(40, 1, [30]);
  await using node = nodeOf(chain);
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await publishRounds(store, { "2026-03-01T00:00": { a: core(29), b: knots(28) } }, { geo: new Geo([]) });
  await using site = await serving(store.flags);
  const { open, submit } = browsing(site);
  const { address } = chain.blocks.flatMap(({ transactions }) => transactions.flatMap(({ outputs }) => outputs))
    .find(({ address }) => address?.startsWith("bcrt1q"));
  for (
    const [q, location] of Object.entries({
      "35": "/coins?to=block%3A35",
      "#29": "/coins?to=block%3A29",
      "Block 40": "/coins",
      "29": "/network/nodes?search=29",
      "2012-01-20": "/?to=2012-01-20",
      [`${address}.`]: `/address/${address}`,
      [`(${address}),`]: `/address/${address}`,
    })
  ) assert.equal((await submit("/search", { q })).headers.get("location"), location, q);
  assert.equal((await open("/network/nodes?search=29")).link("the coins as of block 29"), "/coins?to=block%3A29");

  for (
    const [q, message] of Object.entries({
      "blah blah": /^No node matches\. $/,
      "800,000": /the index ends at block 40/,
      "Germany": /no geo data for these nodes.* bitcensus geo update/,
      [`${address.slice(0, -2)}qq`]: /not a valid address\. Its checksum/,
    })
  ) {
    const page = await submit("/search", { q });
    assert.deepEqual([page.status >= 400, page.field("q")], [true, q]);
    assert.match(page.mistake.text, message);
    assert.match(page.text, /takes any of these.*Knots, Germany/);
  }
  const listed = await submit("/network/nodes", { search: "Turkey", sort: "asn" });
  assert.deepEqual([listed.field("search"), /no geo data/.test(listed.mistake.text)], ["Turkey", true]);
  assert.match((await open("/network/nodes?country=DE")).text, /no geo data/);
});
