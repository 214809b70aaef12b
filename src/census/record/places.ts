/** Writes the countries and operators that were learnt after a run into the record, for all of the past that is kept. */
import type { Reporter } from "../../base/reporter.ts";
import { dayOfRun } from "../../queries/record/day_runs.ts";
import { LACKS_PLACE, type Locate } from "../../queries/roster_places.ts";
import type { Engine } from "../../store/engine.ts";
import type { Writer } from "../../store/view.ts";
import { type NodeRow, NODES_SEEN } from "../../tables/census.ts";
import { NODES_SPANS } from "../../tables/census_past.ts";
import { placeFigures } from "../summary/places.ts";
import { finishRecount, markForRecount } from "./repair.ts";
import { amendRuns, readLatestRun, runKeyOf } from "./runs.ts";

/** A node that comes and goes has thousands of spans. */
const HOSTS_AT_ONCE = 500;

/** Resolves to the first day that has a span which gained a place, if any did. */
async function placeSpans(writer: Writer, locate: Locate): Promise<string | undefined> {
  const columns = ["host", "network", "country", "asn", "as_name"];
  const lacking = await writer.select(NODES_SPANS, { columns, distinct: true, where: LACKS_PLACE, unordered: true });
  const hosts = [...new Set((await locate(lacking)).changed.map(({ host }) => host))];
  const firstDays: string[] = [];
  while (hosts.length > 0) {
    const where = [["host", "in", hosts.splice(0, HOSTS_AT_ONCE)], ...LACKS_PLACE] as const;
    const { changed } = await locate(await writer.select(NODES_SPANS, { where }));
    if (changed.length === 0) continue;
    firstDays.push(dayOfRun({ finished_at: changed[0]!.first_seen }));
    await markForRecount(writer, firstDays.at(-1)!);
    await writer.change([NODES_SPANS, changed.map((after) => ({ after }))]);
  }
  return firstDays.sort()[0];
}

/** The roster comes last: while it lacks places that are known, the next caller does all of this again. */
async function placeLatestRun(writer: Writer, locate: Locate): Promise<readonly NodeRow[]> {
  const latest = (await readLatestRun(writer))!;
  const { roster, changed, usesIpinfo } = await locate(await writer.select(NODES_SEEN));
  const figures = placeFigures(roster);
  const summary = JSON.stringify({ ...JSON.parse(latest.summary), ...figures, ...usesIpinfo && { uses_ipinfo: true } });
  await amendRuns(writer, new Map([[latest.run_id, { located: figures.located, summary }]]));
  await writer.amendRuns(NODES_SEEN, changed, () => runKeyOf(latest));
  return changed;
}

/** Resolves to how many nodes of the latest run gained a place. Unless one does, nothing is written. */
export async function placeNodes(engine: Engine, lock: string, locate: Locate, reporter: Reporter): Promise<number> {
  const lacking = await engine.latest.select(NODES_SEEN, { where: LACKS_PLACE, unordered: true });
  if ((await locate(lacking)).changed.length === 0) return 0;
  return await engine.write(lock, async (writer) => {
    const firstDay = await placeSpans(writer, locate);
    // In ClickHouse a crawl may have taken up the marker meanwhile, before all the spans were placed.
    if (firstDay !== undefined) await markForRecount(writer, firstDay);
    await finishRecount(writer, reporter);
    return (await placeLatestRun(writer, locate)).length;
  });
}
