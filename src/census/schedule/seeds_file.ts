import { readLines } from "../../base/lines.ts";
import { grouped, quoted } from "../../base/text.ts";
import type { Gossip } from "../../bitcoin/p2p/addr.ts";
import {
  type Bootstrap,
  ERRORS_KEPT_MAX,
  failedLookup,
  gossipOf,
  HOST_NAMES_MAX,
  parseSeed,
  type Seed,
  type SeedContext,
  type SeedLookup,
  seedParts,
} from "./bootstrap.ts";
import { SEED, STALE_SEED } from "./dial_queue.ts";

interface SeedRow {
  readonly seed: Seed;
  /** This is set if the seeder has not marked the row good. It is the last success in Unix seconds, or 0 for never. */
  readonly lastSuccess?: number;
}

/** A line holds one seed, or is a row of a seeder's dump: an address with its port, 1 if good, its last success. */
function parseRow(line: string): SeedRow | undefined {
  const [first = "", good, lastSuccess = ""] = line.split("#", 1)[0]!.trimEnd().split(/\s+/, 3);
  const seed = parseSeed(first);
  if (seed === undefined) return undefined;
  if (good === undefined) return { seed };
  if (seed.port === undefined || (good !== "0" && good !== "1")) return undefined;
  return good === "1" ? { seed } : { seed, lastSuccess: /^\d{1,10}$/.test(lastSuccess) ? Number(lastSuccess) : 0 };
}

async function* readSeeds(path: string, context: SeedContext, signal: AbortSignal): AsyncGenerator<SeedLookup[]> {
  let usableLines = 0;
  let badLines = 0;
  let hostNames = 0;
  for await (const lines of readLines(path, signal)) {
    const seeds: Seed[] = [];
    const stale: Gossip[] = [];
    const problems: SeedLookup[] = [];
    for (const { number, text } of lines) {
      const row = parseRow(text);
      if (row === undefined) {
        badLines++;
        if (badLines > ERRORS_KEPT_MAX) continue;
        problems.push(failedLookup(`${path} line ${number}: ${quoted(text)} is not HOST or HOST:PORT`));
        continue;
      }
      usableLines++;
      const { seed: { host, port = context.network.port }, lastSuccess } = row;
      if (typeof host === "string") {
        hostNames++;
        if (hostNames <= HOST_NAMES_MAX) seeds.push(row.seed);
      } else if (lastSuccess === undefined) seeds.push(row.seed);
      else stale.push(gossipOf(host, port, lastSuccess));
    }
    yield [...seedParts(seeds, context), { source: STALE_SEED, find: () => stale }, ...problems];
  }
  if (usableLines === 0) throw new Error("it names no node. Write one HOST or HOST:PORT a line");
  if (hostNames > HOST_NAMES_MAX) {
    throw new Error(`only its first ${grouped(HOST_NAMES_MAX)} host names are used. Give addresses`);
  }
}

/** The file is streamed, so it may be of any size. */
export function fromSeedsFile(path: string, context: SeedContext): Bootstrap {
  return {
    name: "seeds_file",
    source: SEED,
    file: { path, read: (signal) => readSeeds(path, context, signal) },
    parts: () => [],
  };
}
