/** Draws what a page says when figures are absent, old or in doubt. */
import type { Child } from "hono/jsx";
import { HOUR_MS } from "../../base/days.ts";
import { grouped } from "../../base/text.ts";
import { LAG_BLOCKS_MAX, type Status } from "../../ops/status.ts";
import type { Run } from "../../queries/census_tables.ts";
import { trustOf } from "../../queries/index/reader.ts";
import { NotPublishedError, type PartName } from "../../queries/parts.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import { GEO_CREDIT } from "../../queries/nodes/roster.ts";
import { Command, Message } from "./commands.tsx";
import { Link, Time } from "./text.tsx";
import { type Markup, STATUS_PATH, useVisit, type Visit } from "./visit.ts";
import { gapWords } from "./words.ts";

/** Mainnet has not waited six hours for a block since 2009. The other two jobs usually run daily. */
const HOURS_MAX = { census: 48, snapshot: 48, live: 6 };

export function Warning({ children }: { children: Child }): Markup {
  return <p class="warning">{children}</p>;
}

/** Says when a missing result will come, or else which command makes it. */
export function WhenOrHow({ command }: { command: string }): Markup {
  const outlook = useVisit().outlook?.(command);
  if (outlook === undefined) {
    return (
      <>
        Run: <Command words={command} />
      </>
    );
  }
  return (
    <span data-refresh={outlook.isComing || undefined}>
      {outlook.text}. <Link to={STATUS_PATH}>See the status</Link>.
    </span>
  );
}

/** Every page has these warnings, since any of its figures may be behind the chain. */
export function siteWarningsOf({ node_problem, index }: Status): string[] {
  const lag = index?.lag_blocks ?? 0;
  const block = index && grouped(index.indexed_height);
  return [
    node_problem !== null &&
    `This site's own node has a problem: ${node_problem}.${
      block ? ` The index is at block ${block}, and may be out of date.` : ""
    }`,
    lag > LAG_BLOCKS_MAX && `The index is ${grouped(lag)} blocks behind the node, at block ${block}.`,
  ].filter((text) => typeof text === "string");
}

export function NotPublishedNotice({ what, command }: { what: string; command: string }): Markup {
  const { network, store } = useVisit();
  return (
    <p class="empty">
      There is no {what} yet for {network.id} in {store.name}. <WhenOrHow command={command} />
    </p>
  );
}

const PART_WORDS: Readonly<Record<PartName, string>> = {
  census: "census",
  index: "index",
  coins: "rich list",
  heartbeats: "jobs' record",
};

/** Draws one section of a page, or else a notice that says why the section is missing. */
export async function drawSection(visit: Visit, name: PartName, draw: () => Promise<Child>): Promise<Markup> {
  const drawn = await visit.failures.read(name, async () => {
    try {
      return <>{await draw()}</>;
    } catch (error) {
      if (error instanceof NotPublishedError) return <NotPublishedNotice what={error.what} command={error.command} />;
      throw error;
    }
  });
  return drawn ?? (
    <Warning>
      The {PART_WORDS[name]} cannot be shown: <Message>{visit.failures.publicReason(name)!}</Message>
    </Warning>
  );
}

/** `time` is when the run finished, or the block was mined. */
export function StalenessWarning({ of, time }: { of: keyof typeof HOURS_MAX; time: string | null }): Markup | null {
  // A simulated chain has made-up dates.
  if (time === null || of !== "census" && useVisit().isSimulated) return null;
  const ageMs = Date.now() - Date.parse(time);
  const hours = Math.floor(ageMs / HOUR_MS);
  if (ageMs <= HOURS_MAX[of] * HOUR_MS) return null;
  const age = hours < 48 ? `${hours} hours` : `${grouped(Math.floor(hours / 24))} days`;
  return (
    <Warning>
      These figures are stale: {of === "census" ? "the last crawl finished" : "their block was mined"} {age} ago, at
      {" "}
      <Time value={time} />.
    </Warning>
  );
}

/** `isFullDayCount` is false for a date's run that is complete, but is not of that day's widest scope. */
export function PartialCountWarning(
  { run, isFullDayCount = true }: { run: Run; isFullDayCount?: boolean },
): Markup | null {
  const { complete, left_out, tested, candidates, summary } = run;
  if (complete && left_out) {
    return <Warning>This is a partial count: the run's scope left out {grouped(left_out)} nodes that were up.</Warning>;
  }
  if (complete) {
    return isFullDayCount
      ? null
      : <Warning>This is a partial count: no run of that day's widest scope was complete.</Warning>;
  }
  const reasons = summary.incomplete_because?.map(gapWords).join(", and ");
  return (
    <Warning>
      This was a partial sweep{reasons && `, because ${reasons}`}. Its counts are too low: {grouped(tested)} of{" "}
      {grouped(candidates)} addresses were tested.
    </Warning>
  );
}

export function IndexTrustWarning({ tip }: { tip: IndexTip | undefined }): Markup {
  const trust = tip && trustOf(tip);
  return (
    <>
      {trust === "failed audit" && <Warning>The index failed its last audit, so its figures may be wrong.</Warning>}
      {trust === "unverified" && <Warning>Another program built the index, and no audit has passed since.</Warning>}
    </>
  );
}

export function GeoCredit({ run: { summary } }: { run: Run }): Markup {
  return (
    <>
      <a href="https://db-ip.com" rel="noreferrer">{GEO_CREDIT}</a>
      {summary.uses_ipinfo && (
        <>
          , and data from <a href="https://ipinfo.io" rel="noreferrer">IPinfo</a>
        </>
      )}.
    </>
  );
}
