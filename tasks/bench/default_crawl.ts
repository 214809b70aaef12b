/** A census at the default pace, on a clean link and on poor ones, beside another checkout's. */
import { Command } from "commander";
import type { CrawlSummary } from "../../src/census/summary/summary.ts";
import { defaultCrawl, enter, type Firewall, startFirewalledNetwork } from "./crawl.ts";
import { type Measured, reportTargets, type Target, Workbench } from "./measure.ts";

const PLAN = { live: 9000, refusing: 11_000, silent: 115_000 };
const SPEED_RATIO = 2.5;
const FOUND_SHARE = 0.999;
const TAIL_SECONDS = [1, 2, 3, 4];

/** Each packet is lost with this chance, in both directions. */
const LOSS: Firewall = { rules: "numgen random mod 100 < 2 drop;" };

/** One node in a hundred ignores each connection's SYNs until the one that is sent 1, 2, 3 or 4 seconds after the first. */
const TAIL: Firewall = {
  sets: ["begun", "ignored"].map((name) => `set ${name} { type ipv4_addr . inet_service; flags dynamic,timeout; };`)
    .join(" "),
  rules:
    TAIL_SECONDS.map((seconds) =>
      `tcp flags == syn jhash ip daddr mod 400 seed 1 == ${seconds} ip daddr . tcp sport != @begun ` +
      `add @begun { ip daddr . tcp sport timeout 20s } add @ignored { ip daddr . tcp sport timeout ${
        1000 * seconds - 300
      }ms };`
    ).join(" ") + " tcp flags == syn ip daddr . tcp sport @ignored drop;",
};

const LINKS: Readonly<Record<string, Firewall>> = {
  "a clean link": {},
  "2% loss": LOSS,
  "a slow tail": TAIL,
  "2% loss and a slow tail": { sets: TAIL.sets, rules: `${LOSS.rules} ${TAIL.rules}` },
};

async function crawlOver(link: Firewall, checkout?: string): Promise<Measured<CrawlSummary>> {
  using bench = await Workbench.create(checkout);
  const simulation = await startFirewalledNetwork(PLAN, link);
  return await bench.measure<CrawlSummary>(defaultCrawl(bench, simulation.seeds), enter(simulation))
    .finally(() => simulation.process.stdin.close());
}

export async function benchDefaultCrawl(args: string[]): Promise<boolean> {
  const { checkout } = new Command("deno task bench default-crawl")
    .requiredOption("--checkout <path>", "the other checkout, which crawls over the clean link")
    .parse(args, { from: "user" }).opts<{ checkout: string }>();
  // The crawls spend their time waiting, so they can all run at once.
  const [theirs, ...ours] = await Promise.all([
    crawlOver({}, checkout),
    ...Object.values(LINKS).map(async (link) => {
      const measured = await crawlOver(link);
      console.log(`${measured.seconds} s, ${measured.summary.reachable} nodes`, measured.summary.short_deadline);
      return measured;
    }),
  ]);
  console.log(`The other checkout found ${theirs.summary.reachable} in ${theirs.seconds} s`);
  return reportTargets(
    Object.keys(LINKS).flatMap((name, index): Target[] => {
      const { summary: { reachable, sweep_s }, seconds, cpuSeconds, peakMb } = ours[index]!;
      const ratio = theirs.seconds / seconds;
      const cost = `${seconds} s (${sweep_s} s dialling), ${cpuSeconds.toFixed(0)} s of CPU, ${peakMb} MB`;
      return [
        [`${name}: ${SPEED_RATIO} x as fast`, `${ratio.toFixed(2)} x, ${cost}`, ratio >= SPEED_RATIO],
        [`${name}: 99.9% of the nodes found`, `${reachable} of ${PLAN.live}`, reachable >= FOUND_SHARE * PLAN.live],
      ];
    }),
  );
}
