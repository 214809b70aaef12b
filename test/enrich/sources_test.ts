import assert from "node:assert/strict";
import { crawl } from "../../mod.ts";
import { readIpsFile } from "../../src/enrich/ips_file.ts";
import { formatEndpoint } from "../../src/bitcoin/endpoint.ts";
import { enrichRig } from "../support/enrich.ts";
import { scratch } from "../support/fixtures.ts";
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

Deno.test("--ips-file reads as people save it, or names the line", () => {
  using folder = scratch();
  for (
    const text of [
      "\ufeff# peers\r\n\r\n 11.0.0.1 \r\n2A01:4F8::1 # mine\r\n",
      "IP Address\n\"11.0.0.1\"\n'2a01:4f8::1'",
      'name;ip;gateway\n"a; b";11.0.0.1;10.0.0.1\nc;2a01:4f8::1;10.0.0.1',
      "Our peers\nname,ip\na,11.0.0.1\nb,2a01:4f8::1",
      "11.0.0.1:8333, [2a01:4f8::1]:8333",
    ]
  ) assert.deepEqual(readIpsFile(folder.write("ips", text)), ["11.0.0.1", "2a01:4f8::1"], text);
  for (const bad of ["11.0.0.256", "example.com", "11.0.0.0/24", "011.0.0.1"]) {
    assert.throws(() => readIpsFile(folder.write("ips", `11.0.0.1\n\n${bad}`)), /line 3: .* is not an IP address/, bad);
  }
});
