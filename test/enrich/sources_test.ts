import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { crawl } from "../../mod.ts";
import { readIpsFile } from "../../src/enrich/sources/ips_file.ts";
import { SeenTexts } from "../../src/enrich/sources/seen_texts.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { start } from "../support/cli.ts";
import { enrichRig, ips } from "../support/enrich.ts";
import { never, scratch, until } from "../support/fixtures.ts";
import { LOCAL, Peers } from "../support/peers.ts";
import { ENGINES } from "../support/stores.ts";

const ONION = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion";

for (const engine of ENGINES) {
  Deno.test(`the census is a source, and offline answers never block real ones (${engine})`, async () => {
    await using rig = await enrichRig(engine);
    await using peers = new Peers();
    const { db, dataDir, folder } = rig.store;
    assert.match((await rig.run({ source: "census" })).error, /Run `bitcensus crawl` first/);
    await crawl({ ...LOCAL, db, dataDir, seed: [peers.node(), peers.node()].map(formatEndpoint) });
    const geoCsv = [
      folder.write("c.csv", "127.1.0.1,127.1.0.1,DE"),
      folder.write("a.csv", '127.1.0.0,127.1.0.1,24940,"Hetzner, GmbH"'),
    ];
    const source = engine === "clickhouse" ? "census" : undefined;
    await rig.run({ source, provider: "offline", ipinfoToken: undefined, geoCsv });
    assert.deepEqual(await rig.store.sql("SELECT ip, country, asn, org, is_bogon FROM ipinfo_offline ORDER BY ip"), [
      { ip: "127.1.0.1", country: "DE", asn: "AS24940", org: "AS24940 Hetzner, GmbH", is_bogon: 0 },
      { ip: "127.1.0.2", country: "", asn: "", org: "", is_bogon: 1 },
    ]);
    assert.deepEqual([rig.asked(), (await rig.run({ source })).saved_ok], [[], 2]);
    assert.equal((await rig.store.sql("SELECT * FROM job_heartbeats WHERE job = 'enrich'")).length, 1);
  });

  Deno.test(`--ips-query reads any column, and the engine stops it from writing (${engine})`, async () => {
    await using rig = await enrichRig(engine);
    const spellings = ["::ffff:11.0.0.1", "11.0.0.1", "2A01:4F8::0001", ONION, "1.2.3.4/../me"];
    const ipsQuery = spellings.map((text) => `SELECT '${text}' AS ip, 'drop ' AS updated_at`).join(" UNION ALL ") +
      " -- all";
    const summary = await rig.run({ ipsQuery });
    assert.deepEqual([summary.source, summary.left_out, rig.asked().sort()], ["ad-hoc", 2, [
      "11.0.0.1",
      "2a01:4f8::1",
    ]]);
    assert.equal((await rig.run({ ipsQuery })).candidates, 0);
    if (engine === "postgres") {
      await rig.store.sql(
        "CREATE FUNCTION wipe() RETURNS SETOF text AS 'DELETE FROM ipinfo RETURNING ip' LANGUAGE sql",
      );
    }
    const own = {
      sqlite: [],
      postgres: ["SELECT wipe() AS ip", "WITH gone AS (DELETE FROM ipinfo RETURNING ip) SELECT ip FROM gone"],
      clickhouse: [
        `SELECT line AS ip FROM url('${rig.service.url}/11.0.0.9', LineAsString)`,
        `SELECT line AS ip FROM url('${rig.service.url}/11.0.0.9', LineAsString) SETTINGS readonly = 0`,
      ],
    };
    for (const ipsQuery of ["DELETE FROM ipinfo", "SELECT 1 AS ip; DROP TABLE ipinfo", ...own[engine]]) {
      const { reason, exit_code, error } = await rig.run({ ipsQuery });
      assert.deepEqual([reason, exit_code], ["source", 2], error);
    }
    await rig.run({ ipsQuery: "SELECT '' AS ip) AS s; COMMIT; DELETE FROM ipinfo; SELECT * FROM (SELECT '' AS ip" });
    assert.deepEqual([rig.asked(), (await rig.saved()).length], [[], 2]);
  });
}

Deno.test("--ips-file reads as people save it, or names the line", async () => {
  using folder = scratch();
  const read = async (text) => (await Array.fromAsync(readIpsFile(folder.write("ips", text), never))).flat();
  for (
    const text of [
      "\ufeff# peers\r\n\r\n 11.0.0.1 \r\n2A01:4F8::1 # mine\r\n",
      "IP Address\n\"11.0.0.1\"\n'2a01:4f8::1'",
      'name;ip;gateway\n"a; b";11.0.0.1;10.0.0.1\nc;2a01:4f8::1;10.0.0.1',
      "Our peers\nname,ip\na,11.0.0.1\nb,2a01:4f8::1",
      "11.0.0.1:8333, [2a01:4f8::1]:8333",
      "name,ip\nalpha;,11.0.0.1\rbeta\t,2a01:4f8::1\r\n",
      '# mine\n\nnote,ip\n"was\n10.0.0.1,\n# 10.0.0.2",11.0.0.1\n# c,10.0.0.3\n\n5" disk,2a01:4f8::1 # new\n,\nTotal: 2',
      '"node\nname",ip,"its\ngateway"\na,11.0.0.1,10.0.0.1\nb,2a01:4f8::1,10.0.0.1',
      "name;gateway;ip\na, b;10.0.0.1;11.0.0.1\nc;10.0.0.1;2a01:4f8::1",
      "name\tip\tgateway\n\t11.0.0.1\t10.0.0.1\nb, c\t2a01:4f8::1\t",
      Buffer.from("# café\nname;ip\nZürich;11.0.0.1\nb;2a01:4f8::1", "latin1"),
    ]
  ) assert.deepEqual(await read(text), ["11.0.0.1", "2a01:4f8::1"], String(text));
  for (const bad of ["11.0.0.256", "example.com", "11.0.0.0/24", "011.0.0.1"]) {
    await assert.rejects(read(`11.0.0.1\n\n${bad}`), /line 3: .* is not an IP address/, bad);
    await assert.rejects(read(`Peers\r\nname,ip\r\n"a\r\nb",11.0.0.1\r\n\r\nc,${bad}`), /line 6: .* is not an IP/, bad);
  }
  await assert.rejects(read("name,ip\na;11.0.0.1"), /line 2: it has no cell 2/);
  await assert.rejects(read('name,ip\n"a,11.0.0.1\n"b",11.0.0.2'), /line 2: it has a quote that is not closed/);
  await assert.rejects(read('name,ip\na,11.0.0.1\n"b,11.0.0.2'), /Quote Not Closed/);
  await assert.rejects(read("name,ip\n"), /holds no address/);
});

Deno.test("a file that is absent or has a bad line is the source's fault, and costs no lookup", async () => {
  await using rig = await enrichRig("sqlite");
  const absent = await rig.run({ ipsFile: rig.store.folder.at("absent") });
  const bad = await rig.run({ ipsFile: rig.file([...ips(3), "11.0.0.256"]) });
  assert.deepEqual([absent.reason, absent.exit_code, bad.reason, bad.exit_code], ["source", 1, "source", 2]);
  assert.deepEqual(rig.asked(), []);
});

Deno.test("offline answers are saved while the file is still being read", async () => {
  await using rig = await enrichRig("sqlite");
  const options = { provider: "offline", geoCsv: [rig.store.folder.write("c.csv", "11.0.0.0,11.0.255.255,DE")] };
  assert.equal((await rig.run({ ...options, ipsFile: rig.file([...ips(30_000), "last.line"]) })).reason, "source");
  assert.equal((await rig.saved("ipinfo_offline")).length, 20_000);
  const summary = await rig.run({
    ...options,
    ipsFile: rig.file([...ips(30_000), ...ips(30_000), ONION, ONION, "expyuzz4wqqyqhjn.onion:8333", "stats.i2p"]),
  });
  assert.deepEqual([summary.candidates, summary.saved_ok, summary.left_out], [10_000, 10_000, 3]);
});

Deno.test("a long list never takes a new address for a repeat", () => {
  const seen = new SeenTexts();
  for (let count = 0; count < 100_000; count++) seen.add(`text ${count}`);
  const added = ["255.255.255.255", "1.23.4.5", "::1"];
  added.forEach((text) => seen.add(text));
  const others = ["0.0.0.0", "12.3.4.5", "1.23.5.4", "1.23.4.05", "127.255.255.255", "::2"];
  assert.deepEqual([...added, ...others].filter((text) => seen.has(text)), added);
});

Deno.test("the first SIGTERM ends the reading of a long list", async () => {
  await using rig = await enrichRig("sqlite");
  // Reading on to the last line would end in exit 2.
  const ipsFile = rig.store.folder.write("long", `${"1.1.1.1:1\n".repeat(5_000_000)}last.line`);
  await using job = start(["enrich", "--ips-file", ipsFile, ...rig.flags], { env: rig.env });
  await until(() => existsSync(rig.store.folder.at("logs/health.log")));
  job.kill("SIGTERM");
  const { code, json } = await job.done;
  assert.deepEqual([code, json.interrupted, rig.asked()], [0, true, []]);
});

Deno.test("names in options may be in any case", async () => {
  await using rig = await enrichRig("sqlite");
  const summary = await rig.run({ network: "REGTEST", crawlerMode: "Dry-Run", ipsFile: rig.file(ips(1)) });
  assert.deepEqual([summary.mode, summary.candidates], ["dry_run", 1]);
  assert.match((await rig.run({ source: "Census", provider: "IPinfo" })).error, /Run `bitcensus crawl` first/);
});
