/** Shows the supply, and how it is spread over addresses. */
import { bitcoins } from "../../bitcoin/amounts.ts";
import { BAND_FLOORS } from "../../figures/stocks/bands.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { type Holdings, newestOf, readLiveHoldings, readSnapshotHoldings } from "../../queries/coins/holdings.ts";
import { ifPublished } from "../../queries/parts.ts";
import { Card, Cards, Figure, Figures } from "../widgets/cards.tsx";
import { drawSection, IndexTrustWarning, StalenessWarning, Warning } from "../widgets/notices.tsx";
import { type Range, SERIES_RANGE } from "../widgets/range.tsx";
import { Share, Table } from "../widgets/tables.tsx";
import { Block, coinWords, count, Link, percent } from "../widgets/text.tsx";
import type { Markup, Visit } from "../widgets/visit.ts";
import { rangeWords } from "../widgets/words.ts";
import { coinTrends } from "./coin_trends.tsx";
import { declarePage } from "./page.ts";

/**
 * Draws the list that `source` names, or else the newer of the live list and the snapshot. A list that cannot be read
 * does not hide the other.
 */
export async function withHoldings(
  visit: Visit,
  { source: wanted, ...slice }: { source?: Holdings["source"]; offset: number; limit: number },
  draw: (holdings: Holdings) => Markup | Promise<Markup>,
): Promise<Markup> {
  const { published } = visit;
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
          <StalenessWarning of={best.source} time={best.time} />
          {await draw({ ...best, supply_sat })}
        </>
      )}
    </>
  );
}

export function CoinHeadline({ holdings }: { holdings: Holdings }): Markup {
  const { supply_sat, funded_addresses } = holdings;
  return (
    <>
      <Figures>
        {supply_sat !== null && <Figure label="BTC in unspent coins, lost ones included">{bitcoins(supply_sat)}
        </Figure>}
        <Figure label={<Link to="/rich-list">funded addresses</Link>}>{count(funded_addresses)}</Figure>
      </Figures>
      <p class="note">
        As of{" "}
        <Block {...holdings} />. Addresses are not owners: one owner may have thousands, and one address may hold for
        millions.
      </p>
    </>
  );
}

function Bands({ holdings }: { holdings: Holdings }): Markup {
  const { bands, supply_sat: supply, total, source } = holdings;
  const rows = bands.toReversed().map(({ bucket, addresses, balance_sat, addresses_or_more, balance_or_more_sat }) => {
    const rank = Number(addresses_or_more - addresses) + 1;
    return [
      rangeWords(BAND_FLOORS[bucket]!, BAND_FLOORS[bucket + 1], coinWords),
      <Link to={rank <= total ? "/rich-list" : undefined} query={{ source, rank }}>{count(addresses)}</Link>,
      bitcoins(balance_sat),
      <Share part={balance_sat} whole={supply} />,
      count(addresses_or_more),
      percent(balance_or_more_sat, supply),
    ];
  });
  const names = ["floor_sat", "addresses", "balance_sat", "addresses_or_more", "balance_or_more_sat"] as const;
  const note = (
    <>
      Funded addresses by balance, at <Block {...holdings} />. The last two columns add in all the larger balances.{" "}
      {supply === null
        ? "The supply at this block is not known, so neither are the shares."
        : "Coins with no address are in the supply, and in no row."}
    </>
  );
  const head = [
    "Balance (BTC)",
    "#Addresses",
    "#They hold (BTC)",
    "#Share of supply",
    "#Addresses with this or more",
    "#Their share of supply",
  ];
  return (
    <Card
      id="distribution"
      title="Addresses by balance"
      wide
      note={note}
      csv={() => [["height", ...names], ...bands.map((band) => [holdings.height, ...names.map((name) => band[name])])]}
    >
      <Table name="Addresses by balance" head={head} rows={rows} />
    </Card>
  );
}

export async function coinsView(visit: Visit, range: Range): Promise<Markup> {
  return (
    <>
      {await withHoldings(visit, { offset: 0, limit: 1 }, (holdings) => (
        <>
          <CoinHeadline holdings={holdings} />
          <Cards>
            <Bands holdings={holdings} />
          </Cards>
        </>
      ))}
      <Cards>{await coinTrends(visit, range)}</Cards>
    </>
  );
}

export const COINS_PAGE = declarePage({
  path: "/coins",
  query: SERIES_RANGE,
  draw: async (visit, { query }) => ({ title: "The coins", body: await coinsView(visit, query) }),
});
