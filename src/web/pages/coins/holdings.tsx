/** Finds the list of the largest balances that a page shows, and warns of anything that puts it in doubt. */
import type { Child } from "hono/jsx";
import { checkedTip } from "../../../queries/addresses/totals.ts";
import {
  type Holdings,
  newestOf,
  type RankFilter,
  readLiveHoldings,
  readSnapshotHoldings,
  type Slice,
} from "../../../queries/coins/holdings.ts";
import { ifPublished } from "../../../queries/parts.ts";
import { drawSection, IndexTrustWarning, StalenessWarning, Warning } from "../../widgets/notices.tsx";
import type { Markup, Visit } from "../../widgets/visit.ts";

/**
 * Draws the list that `source` names, or else the newer of the live list and the snapshot. A list that cannot be read
 * does not hide the other.
 */
export async function withHoldings(
  visit: Visit,
  { source, ...slice }: { source?: Holdings["source"] } & Slice & RankFilter,
  draw: (holdings: Holdings) => Child,
): Promise<Markup> {
  const { published } = visit;
  // Only the index has past ranks, and knows when an address last spent.
  const wanted = (slice.at ?? slice.since) === undefined ? source : "live";
  const found: Holdings[] = [];
  const live = wanted !== "snapshot" && await drawSection(visit, "index", async () => {
    const reading = readLiveHoldings(published, slice);
    const holdings = await (wanted ? reading : ifPublished(reading));
    if (holdings !== undefined) found.push(holdings);
    return holdings && <IndexTrustWarning tip={await checkedTip(published.reader.index)} />;
  });
  const snapshot = wanted !== "live" && await drawSection(visit, "coins", async () => {
    const reading = readSnapshotHoldings(published, slice);
    const holdings = await (found.length > 0 ? ifPublished(reading) : reading);
    if (holdings !== undefined) found.push(holdings);
    return null;
  });
  const best = newestOf(found);
  // An index without history lacks the supply, which a snapshot of the same block has.
  const ofSameBlock = found.filter(({ height, time, stale }) =>
    height === best!.height && time === best!.time && stale === best!.stale
  );
  const supply_sat = ofSameBlock.find((holdings) => holdings.supply_sat !== null)?.supply_sat ?? null;
  return (
    <>
      {live}
      {snapshot}
      {best && (
        <>
          {best.stale && <Warning>A reorg has taken the block of these figures off the chain.</Warning>}
          {slice.at === undefined && <StalenessWarning of={best.source} time={best.time} />}
          {draw({ ...best, supply_sat })}
        </>
      )}
    </>
  );
}
