import { join } from "node:path";
import { grouped } from "../../src/base/text.ts";
import type { EnrichSummary } from "../../src/enrich/enrich.ts";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { ClickHouseServer } from "../support/clickhouse_server.ts";
import { PostgresServer, postgresUrl } from "../support/postgres_server.ts";
import { reportTargets, type Target, Workbench } from "./measure.ts";

const [ONLINE, OFFLINE] = [10_000, 1_000_000];
/** Each about as many IPv4 ranges as DB-IP's file of that kind. */
const RANGES = 2 ** 19;

function dotted(number: number): string {
  return [24, 16, 8, 0].map((shift) => number >>> shift & 255).join(".");
}

function writeLines(path: string, length: number, line: (index: number) => string): string {
  Deno.writeTextFileSync(path, Array.from({ length }, (_, index) => `${line(index)}\n`).join(""));
  return path;
}

export async function benchEnrich(): Promise<boolean> {
  using bench = await Workbench.create();
  await using postgres = await PostgresServer.create();
  await using clickhouse = await ClickHouseServer.create();
  await using service = new SimulatedIpinfo();
  service.latencyMs = 100;
  const at = (name: string): string => join(bench.folder, name);
  // An odd multiplier scatters the addresses, and repeats none.
  const list = (count: number): string =>
    writeLines(at(`${count}.txt`), count, (n) => dotted(Math.imul(n, 0x9e3779b1)));
  const range = (n: number): string => `${dotted(n * 2 ** 32 / RANGES)},${dotted((n + 1) * 2 ** 32 / RANGES - 1)}`;
  const online = ["--ips-file", list(ONLINE), "--ipinfo-url", service.url, "--ipinfo-token", service.token];
  const offline = [
    "--ips-file",
    list(OFFLINE),
    "--provider",
    "offline",
    "--geo-csv",
    writeLines(at("country.csv"), RANGES, (n) => `${range(n)},${["US", "DE", "FI"][n % 3]}`),
    "--geo-csv",
    writeLines(at("asn.csv"), RANGES, (n) => `${range(n)},${1 + n % 70_000},Operator ${n % 70_000}`),
  ];
  const stores = {
    SQLite: `sqlite:${at("results.sqlite")}`,
    PostgreSQL: postgresUrl(postgres.address),
    ClickHouse: clickhouse.url.replace("http", "clickhouse"),
  };
  const targets: Target[] = [];
  for (const [name, db] of Object.entries(stores)) {
    const common = ["enrich", "--db", db, "--data-dir", bench.folder, "--log-dir", bench.folder, "--rate-limit", "0"];
    const asked = await bench.measure<EnrichSummary>([...common, ...online]);
    const requests = service.requests.splice(0).length;
    const local = await bench.measure<EnrichSummary>([...common, ...offline]);
    targets.push([
      `${name}: ${grouped(ONLINE)} addresses in at most 10 requests and under 10 s`,
      `${grouped(asked.summary.saved_ok)} saved, ${requests} requests, ${asked.seconds} s`,
      asked.summary.saved_ok === ONLINE && requests <= 10 && asked.seconds < 10,
    ], [
      `${name}: ${grouped(OFFLINE)} offline in under 60 s`,
      `${grouped(local.summary.saved_ok)} saved, ${local.seconds} s, ${local.peakMb} MB`,
      local.summary.saved_ok === OFFLINE && local.seconds < 60,
    ]);
  }
  return reportTargets(targets);
}
