import { parse } from "csv-parse/sync";
import assert from "node:assert/strict";
import { crawl } from "../../mod.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { LOCAL, Peers } from "../support/peers.ts";
import { testEachStore } from "../support/stores.ts";

testEachStore("export gives exact rows in each format, with no formula, and a seeder's dump", async (store) => {
  const exported = (...args: string[]) => cli(["export", ...args, "--network", "regtest", ...store.flags]);
  const empty = await exported("rich_list", "--out", store.folder.at("out"));
  assert.match(empty.stderr, /no row in rich_list yet. Run: bitcensus rich-list/);
  assert.deepEqual(
    [empty.code, [...Deno.readDirSync(store.folder.path)].filter(({ name }) => name.startsWith("out"))],
    [1, []],
  );

  await using peers = new Peers();
  const agents = ["/Satoshi:30.0.0/", '=HYPERLINK("x", "y")', " @SUM(1);+1"];
  const seeds = agents.map((userAgent, at) =>
    peers.node({ userAgent, height: 7, services: at ? 2n ** 63n + 8n : 1033n })
  );
  const summary = await crawl({
    ...LOCAL,
    getaddrTimeoutMs: 1000,
    db: store.db,
    dataDir: store.dataDir,
    seed: seeds.map(formatEndpoint),
  });
  const rows = parse((await exported("nodes_seen")).stdout, { columns: true });
  assert.deepEqual(rows.map((row) => row.user_agent), [agents[0], `'${agents[1]}`, "' @SUM(1);'+1"]);
  assert.equal(rows[1].services, "-9223372036854775800");
  const lines = (await exported("nodes_seen", "--format", "jsonl")).stdout.trim().split("\n");
  assert.deepEqual(lines.map((line) => JSON.parse(line).user_agent), agents);
  assert.match(lines[1], /"services":-9223372036854775800,/);
  const { bootstrap, ...stored } = (await exported("nodes_census", "--format", "json")).json[0].summary;
  assert.deepEqual(stored, JSON.parse(JSON.stringify({ ...summary, bootstrap: undefined, published_to: undefined })));
  assert.deepEqual(bootstrap.seeds, { addresses: 3, accepted: 3, failed: false });

  const [head, first, second] = (await exported("seeds")).stdout.split("\n").map((line) => line.split(/ +/));
  const seenAt = String(Math.floor(Date.parse(rows[0].seen_at) / 1000));
  assert.deepEqual(first, [
    formatEndpoint(seeds[0]),
    "1",
    seenAt,
    ...Array(5).fill("100.00%"),
    "7",
    "00000409",
    "70016",
    `"${agents[0]}"`,
  ]);
  assert.deepEqual([head[0], second[1], second[9]], ["#", "0", "8000000000000008"]);

  await using node = recordedNode();
  await runIndex(store, node, { full: true, tipMargin: 0 });
  assert.equal((await exported("address_stats", "--out", store.folder.at("out"))).json.rows, TIPS[0].stats.length);
  const stats = Deno.readTextFileSync(store.folder.at("out")).trim().split("\n").slice(1);
  assert.deepEqual(stats.map((line) => line.replace(/,[^,]*$/, "")), TIPS[0].stats.toSorted());
});
