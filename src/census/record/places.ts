/** Fills in the countries and operators ("places") that were learnt after a run, in all the history that is kept. */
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

/** Hosts are handled in batches, because a node that comes and goes has thousands of spans. */
const HOSTS_AT_ONCE = 500;

/** Fills in the spans' places. Resolves to the first day that is affected, or to undefined if no span changed. */
async function placeSpans(writer: Writer, locate: Locate): Promise<string | undefined> {
  const columns = ["host", "network", "country", "asn", "as_name"];
  const unplaced = await writer.select(NODES_SPANS, { columns, distinct: true, where: LACKS_PLACE, unordered: true });
  const hosts = [...new Set((await locate(unplaced)).changed.map(({ host }) => host))];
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

/**
 * The roster is written last, so that an interrupted update still shows as missing places, and the next caller repeats
 * it.
 */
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
  const unplaced = await engine.latest.select(NODES_SEEN, { where: LACKS_PLACE, unordered: true });
  if ((await locate(unplaced)).changed.length === 0) return 0;
  return await engine.write(lock, async (writer) => {
    const firstDay = await placeSpans(writer, locate);
    // In ClickHouse a crawl may have cleared the marker meanwhile, before all the spans were updated.
    if (firstDay !== undefined) await markForRecount(writer, firstDay);
    await finishRecount(writer, reporter);
    return (await placeLatestRun(writer, locate)).length;
  });
}
