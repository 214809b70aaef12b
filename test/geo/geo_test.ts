import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import { silentReporter } from "../../src/base/reporter.ts";
import { parseIp } from "../../src/bitcoin/p2p/endpoint.ts";
import { openGeo } from "../../src/geo/geo.ts";
import { updateGeo } from "../../src/geo/update.ts";
import { cli } from "../support/cli.ts";
import { never, publicPath, publicTest, scratch } from "../support/fixtures.ts";
import { tinyMmdb } from "../support/mmdb.ts";

const COUNTRIES = "0.0.0.0,0.255.255.255,ZZ\n1.0.0.0,1.0.0.255,AU\n1.0.4.0,1.0.7.255,NA\n2c0f::,2c0f:ffff::,ZA\n";
const open = (files) => openGeo({ geoDir: "/nonexistent", geoCsv: [], geoMmdb: [], ...files }, silentReporter, never);

Deno.test("a CSV's ranges are inclusive, with gaps and ZZ unplaced, however the file was saved", async () => {
  using folder = scratch();
  const saved = [
    COUNTRIES,
    COUNTRIES.replace("\n", "\r\n").replace("AU\n", "AU\r"),
    Buffer.from(`# © Société\n${COUNTRIES.replaceAll("\n", ",Côte,EU\n")}`, "latin1"),
    `\ufeffDB-IP export\r\nip_start,ip_end,country\r\n\r\n${COUNTRIES.replaceAll("\n", "\r\n")},,\r\n`,
    COUNTRIES.replaceAll(",", " ; ").toLowerCase(),
    COUNTRIES.replace(/[^,\n]+/g, '"$&"').split("\n").reverse().join("\n"),
  ];
  const ips = ["0.1.2.3", "1.0.0.0", "1.0.0.255", "1.0.1.0", "1.0.7.255", "9.9.9.9", "2c0f::1", "100::"];
  for (const content of saved) {
    const geo = await open({ geoCsv: [folder.write("c.csv", content)] });
    assert.deepEqual(ips.map((ip) => geo.lookup(parseIp(ip)).country ?? "-").join(" "), "- AU AU - NA - ZA -");
  }
});

Deno.test("where ranges overlap, the narrowest gives the answer", async () => {
  using folder = scratch();
  const ranges = [[0, 200, "AA"], [10, 20, "BB"], [15, 100, "CC"], [10, 12, "DD"], [50, 50, "EE"], [90, 250, "FF"]];
  const lines = [...ranges, ranges[1]].map(([first, last, code], at) => `1.0.0.${first},1.0.0.${last},${code},${at}`);
  const geo = await open({ geoCsv: [folder.write("c.csv", lines.join("\n"))] });
  const bySize = ranges.toSorted((a, b) => (a[1] - a[0]) - (b[1] - b[0]));
  for (let byte = 0; byte < 256; byte++) {
    const expected = bySize.find(([first, last]) => first <= byte && byte <= last)?.[2];
    assert.equal(geo.lookup(parseIp(`1.0.0.${byte}`)).country, expected, String(byte));
  }
});

Deno.test("extra columns are ignored, and an empty coordinate is unknown", async () => {
  using folder = scratch();
  const berlin = { country: "DE", region: "BE", city: "Berlin" };
  const rows = {
    "NA,Namibia,AF,Africa,,": { country: "NA" },
    "NA,AF": { country: "NA" },
    "US,NA,,,,": { country: "US" },
    "AS13335,Cloudflare,cloudflare.com,US": { asn: 13335, asName: "Cloudflare" },
    "2856,BT,bt.com": { asn: 2856, asName: "BT" },
    "13335,US,CLOUDFLARENET": { asn: 13335, asName: "CLOUDFLARENET" },
    "EU,DE,BE,Berlin,52.5,0,Europe/Berlin": { ...berlin, latitude: 52.5, longitude: 0 },
    "EU,DE,BE,Berlin,,13.4": { ...berlin, longitude: 13.4 },
    "EU,DE,BE,Berlin,,": berlin,
  };
  const lookup = async (files) => (await open(files)).lookup(parseIp("1.0.0.1"));
  for (const [row, place] of Object.entries(rows)) {
    assert.deepEqual(await lookup({ geoCsv: [folder.write("c.csv", `1.0.0.0,1.0.0.9,${row}`)] }), place, row);
  }
  const records = [
    [{ asn: "AS1", name: "One", lat: "52.5", lng: "-13.4" }, {
      asn: 1,
      asName: "One",
      latitude: 52.5,
      longitude: -13.4,
    }],
    [{ country: "DE", name: "A company", latitude: "", longitude: " " }, { country: "DE" }],
  ];
  for (const [record, place] of records) {
    assert.deepEqual(await lookup({ geoMmdb: [folder.write("m", tinyMmdb(record))] }), place);
  }
});

Deno.test("a damaged database is an error that names the place, and an absent one is not", async () => {
  using folder = scratch();
  const cases = [
    [`${COUNTRIES}3.0.0.0,3.0.`, /line 5: "3.0.0.0,3.0." is not a range/],
    [`${COUNTRIES}3.0.0.0,3.0.0.9,U`, /line 5: "U" is not a country code/],
    [`${COUNTRIES}1.0.0.0,1.0.0.255,US`, /disagree about 1.0.0.0/],
    ["1.0.0.0,1.0.0.9,EU,DE,Berlin,Ber", /line 1: .* is not a continent, country/],
    [Buffer.from("1.0.0.0,1.0.0.9,AS1,Société", "latin1"), /line 1: .* is not UTF-8 text/],
    [Buffer.from(`\ufeff${COUNTRIES}`, "utf16le"), /is not UTF-8 text/],
    ["16777216,16777471,AU\n", /holds no lines of the form/],
  ];
  for (const [content, message] of cases) {
    await assert.rejects(open({ geoCsv: [folder.write("c.csv", content)] }), message);
  }
  await assert.rejects(open({ geoMmdb: [folder.write("m", tinyMmdb({}).subarray(0, 30))] }), /cut short/);
  assert.deepEqual((await open({ geoCsv: [folder.at("absent")] })).lookup(parseIp("1.0.0.1")), {});
});

Deno.test("an MMDB's ASN may be under traits, and its country only the registered one", async () => {
  using folder = scratch();
  const traits = { autonomous_system_number: "13335", autonomous_system_organization: "Cloudflare" };
  const registered_country = { iso_code: "AU" };
  for (
    const [record, expected] of [[{ traits, registered_country }, ["AU", 13335, "Cloudflare"]], [{
      country: { iso_code: "SG" },
      registered_country,
    }, ["SG", undefined, undefined]]]
  ) {
    const { country, asn, asName } = (await open({ geoMmdb: [folder.write("m", tinyMmdb(record))] })).lookup(
      parseIp("1.1.1.1"),
    );
    assert.deepEqual([country, asn, asName], expected);
  }
});

Deno.test("geo lookup reads a flat MMDB, and an IPv4 one says nothing of IPv6", async () => {
  using folder = scratch();
  const record = { country: "Australia", country_code: "AU", asn: "AS13335", as_name: "Cloud\x1bflare" };
  const lookup = (ip) => cli(["geo", "lookup", ip], { env: { GEO_MMDB: folder.write("lite", tinyMmdb(record)) } });
  const { json } = await lookup("::ffff:1.1.1.1");
  assert.deepEqual([json.ip, json.country, json.asn, json.as_name], ["1.1.1.1", "AU", 13335, "Cloud\\x1bflare"]);
  assert.equal((await lookup("2001:db8::1")).json.country, null);
  assert.equal((await lookup("1.1.1")).code, 2);
});

publicTest("MaxMind's test databases give their known answers", async () => {
  const geo = await open({
    geoMmdb: ["Country", "City", "ASN"].map((kind) => publicPath(`geo/GeoLite2-${kind}-Test.mmdb`)),
  });
  const known = {
    "89.160.20.112": ["SE", "Linköping", 29518, "Bredband2 AB"],
    "81.2.69.142": ["GB", "London", undefined, undefined],
    "216.160.83.56": ["US", "Milton", 209, undefined],
    "2001:218::1": ["JP", undefined, undefined, undefined],
    "2a02:d500::1": [undefined, undefined, undefined, undefined],
    "2600:6000::1": [undefined, undefined, 237, "Merit Network Inc."],
  };
  for (const [ip, expected] of Object.entries(known)) {
    const { country, city, asn, asName } = geo.lookup(parseIp(ip));
    assert.deepEqual([country, city, asn, asName], expected, ip);
  }
});

Deno.test("geo update takes this month's files, else last month's, and never a truncated one", async () => {
  using folder = scratch();
  const country = tinyMmdb({ country_code: "AU" });
  let files = {
    "dbip-country-lite-2027-01.mmdb.gz": gzipSync(country),
    "dbip-asn-lite-2026-12.mmdb.gz": gzipSync(tinyMmdb({ asn: "AS1" })),
    "dbip-country-lite-2027-01.csv.gz": gzipSync(COUNTRIES),
  };
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const body = files[request.url.split("/").at(-1)];
    return new Response(body, { status: body ? 200 : 404 });
  });
  const job = { baseUrl: `http://127.0.0.1:${server.addr.port}`, geoDir: folder.path, now: new Date("2027-01-31") };
  const update = (countryCsv?: string) => updateGeo({ ...job, countryCsv, reporter: silentReporter }, never);
  assert.deepEqual((await update()).installed.map(({ month }) => month), ["2027-01", "2026-12"]);
  await update(folder.at("mine.csv"));

  const cuts = [(bytes) => gzipSync(bytes).subarray(0, -4), (bytes) => gzipSync(bytes.slice(0, 67))];
  for (const cut of cuts) {
    files = {
      ...files,
      "dbip-country-lite-2027-01.mmdb.gz": cut(country),
      "dbip-country-lite-2027-01.csv.gz": cut(COUNTRIES),
    };
    await assert.rejects(update(), /Those in place are kept/);
    await assert.rejects(update(folder.at("mine.csv")), /Those in place are kept/);
  }
  assert.equal(Deno.readTextFileSync(folder.at("mine.csv")), COUNTRIES);
  assert.deepEqual(Deno.readFileSync(folder.at("dbip-country-lite.mmdb")), country);
  assert.equal([...Deno.readDirSync(folder.path)].length, 3);
});
