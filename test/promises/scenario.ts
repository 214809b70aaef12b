/** The dates, peers and commands that the recording of a release and the tests of today's code have in common. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { PeerProfile } from "../../src/sim/peer.ts";
import type { start } from "../support/cli.ts";
import { DatedChain } from "../support/dated_chain.ts";
import { until } from "../support/fixtures.ts";
import { at, drain, heard, LOCAL_FLAGS, Peers } from "../support/peers.ts";
import type { TestStore } from "../support/stores.ts";

/** Starts the command line of one version. */
export type Start = typeof start;

const FIRST_RUN_MS = Date.parse("2026-06-10T06:00:00Z");
const PRELOAD = new URL("./preload.ts", import.meta.url).pathname;
const msAt = (hour: number) => FIRST_RUN_MS + hour * 3_600_000;

/** The last recorded job runs at this hour after the first. */
export const LAST_HOUR = 4;

/** Options that set a command's clock. Checkpoints, histories and budgets expire, so no test may use the real date. */
export function atHour(hour: number, env: Record<string, string> = {}) {
  return { preload: PRELOAD, env: { CLOCK_STARTS_AT: new Date(msAt(hour)).toISOString(), ...env } };
}

export async function summaryOf({ done }: ReturnType<Start>) {
  const result = await done;
  assert.equal(result.code, 0, result.stderr);
  return result.json;
}

/** The heights that the `history` stage builds to, and then follows to. Each is in the middle of a day of its own. */
export const HISTORY_HEIGHTS = { built: 55, followed: [57, 59] };

/** The chain of the `history` stage up to `height`. It spans six years, and a longer one starts with the same blocks. */
export const datedChainTo = (height: number) => new DatedChain().grow(height, 1);

/** A history is keyed by host and port, so both are fixed. The port is below those that the system hands out. */
export const PEER_PORT = 18_461;
export const HOSTS = { seed: "127.61.0.1", steady: "127.61.1.1", flapping: "127.61.2.1", slow: "127.61.3.1" };
export const REFUSING_HOST = "127.61.4.1";
export type PeerName = keyof typeof HOSTS;

class FixedPeers extends Peers {
  override raw(serve: (connection: Deno.TcpConn) => Promise<unknown>, host: string) {
    return this.listen(host, PEER_PORT, serve);
  }
}

/** The seed, which names every address, and the peers in `up`. */
export async function peersAt(hour: number, up: PeerName[]) {
  const peers = new FixedPeers();
  const wallMs = () => msAt(hour);
  const book = [...Object.values(HOSTS), REFUSING_HOST].map((host) => heard(at(host, PEER_PORT), msAt(-3) / 1000));
  // Another test may have these addresses. Whoever has the seed's has them all.
  const listen = (host: string, profile: PeerProfile) =>
    until(() => {
      try {
        return peers.node({ wallMs, addresses: () => book, ...profile }, host);
      } catch (error) {
        if (!(error instanceof Deno.errors.AddrInUse)) throw error;
      }
    }, `${host}:${PEER_PORT} to be free`);
  await listen(HOSTS.seed, { height: 241 });
  for (const name of up) await listen(HOSTS[name], { height: 240, userAgent: "/Satoshi:29.2.0/Knots:20251110/" });
  return peers;
}

export function geoFlags({ folder }: TestStore) {
  const countries = "11.0.0.0,11.0.0.255,FI\n127.61.0.0,127.61.1.255,DE\n127.61.2.0,127.61.2.255,SG\n";
  const operators = "11.0.0.0,11.0.0.255,64513,Other ISP\n127.61.0.0,127.61.1.255,64512,Café O'Net\n";
  return ["--geo-csv", folder.write("countries.csv", countries), "--geo-csv", folder.write("asn.csv", operators)];
}

export function crawlArgs(store: TestStore, ...more: string[]) {
  const seed = ["--seed", `${HOSTS.seed}:${PEER_PORT}`, "--no-node", "--retry-delay-ms", "50"];
  return ["crawl", ...LOCAL_FLAGS, ...store.flags, ...geoFlags(store), ...seed, ...more];
}

/** Stops a crawl while it waits for a silent node. */
export async function leaveCheckpoint(start: Start, store: TestStore) {
  await using peers = await peersAt(LAST_HOUR, ["steady", "flapping"]);
  let dialled = false;
  peers.raw((connection) => {
    dialled = true;
    return drain(connection);
  }, HOSTS.slow);
  await using crawl = start(crawlArgs(store), atHour(LAST_HOUR));
  await until(() => dialled, "a dial to the silent node");
  // Time for the others to answer.
  await sleep(3000);
  assert.equal((await crawl.kill("SIGTERM")).code, 143);
}

/** Only ever sent to the simulated service. */
export const IPS = Array.from({ length: 12 }, (_, index) => `11.0.0.${10 + index}`);
export const MONTHLY_BUDGET = 10;

/** Looks up the first `count` of `IPS`. */
export function enrichArgs(store: TestStore, service: { url: string }, count: number) {
  const files = ["--ips-file", store.folder.write("ips.txt", IPS.slice(0, count).join("\n"))];
  const limits = ["--rate-limit", "0", "--monthly-budget", String(MONTHLY_BUDGET)];
  const places = [...store.flags, "--log-dir", store.folder.at("logs"), "--ipinfo-url", service.url];
  return ["enrich", ...places, ...files, ...limits];
}

/** A table's rows as `export` prints them, one JSON text a row, or the lines of `seeds`. */
export async function exportedLines(start: Start, store: TestStore, table: string) {
  const format = table === "seeds" ? [] : ["--format", "jsonl"];
  const { code, stdout, stderr } = await start(["export", table, ...format, ...store.flags], atHour(LAST_HOUR)).done;
  assert.equal(code, 0, stderr);
  return stdout.trimEnd().split("\n");
}
