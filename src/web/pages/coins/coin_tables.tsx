/** Draws how the supply is spread at one block: over balances, script types and ages. */
import type { Child } from "hono/jsx";
import { bitcoins } from "../../../bitcoin/amounts.ts";
import { MONTH_RANKS } from "../../../figures/rank_months.ts";
import { BAND_FLOORS } from "../../../figures/stocks/bands.ts";
import type { Holdings } from "../../../queries/coins/holdings.ts";
import { periodOf } from "../../../queries/series/periods.ts";
import type { Row, Value } from "../../../store/declaration.ts";
import { largestFirst } from "../../charts/coin_charts.ts";
import type { CoinSeries } from "../../charts/coin_series.ts";
import { csvOfItems } from "../../charts/points.ts";
import { endOf } from "../../dates.ts";
import { Card, Figure, Figures } from "../../widgets/cards.tsx";
import { drawSection } from "../../widgets/notices.tsx";
import { Share, Table } from "../../widgets/tables.tsx";
import { Block, coinWords, count, DASH, Link, percent } from "../../widgets/text.tsx";
import type { Markup, Visit } from "../../widgets/visit.ts";
import { ageWords, rangeWords, scriptWords } from "../../widgets/words.ts";

export interface Distribution extends Pick<Holdings, "height" | "time" | "supply_sat" | "funded_addresses" | "bands"> {
  /** The figures of the past are those of this day's last block. */
  readonly day?: string;
  /** The visitor asked for this block, whose own figures are not kept. */
  readonly askedHeight?: number;
}

/** The rich list has this many ranks at the distribution's block. */
type Ranks = Pick<Holdings, "total"> & Partial<Pick<Holdings, "source">>;

/** Reads the figures that the series ends with. Only a month's end has ranks to link to. */
export async function pastDistribution(
  series: CoinSeries,
  to: string,
): Promise<{ distribution: Distribution; ranks?: Ranks }> {
  const [totals] = series.totals.steps.at(-1)!;
  const bands = (await series.read("bands")).steps.at(-1)!.filter(({ addresses }) => addresses !== 0n);
  const day = (totals!.day ?? series.last) as string;
  const asked = endOf(to);
  const distribution = {
    ...totals as Pick<Distribution, "height" | "supply_sat" | "funded_addresses">,
    bands: bands as unknown as Distribution["bands"],
    time: null,
    day,
    askedHeight: "height" in asked ? asked.height : undefined,
  };
  const hasRanks = series.source === "index" && series.date === periodOf(day, "month").last;
  return { distribution, ranks: hasRanks ? { total: MONTH_RANKS } : undefined };
}

function blockWords({ height, time, day }: Distribution): Child {
  return [<Block height={height} time={time} />, day && ` (${day})`];
}

export function CoinHeadline({ distribution }: { distribution: Distribution }): Markup {
  const { supply_sat, funded_addresses, height, askedHeight = height } = distribution;
  return (
    <>
      <Figures>
        {supply_sat !== null && <Figure label="BTC in unspent coins, lost ones included">{bitcoins(supply_sat)}
        </Figure>}
        <Figure label={<Link to="/rich-list">funded addresses</Link>}>{count(funded_addresses)}</Figure>
      </Figures>
      <p class="note">
        As of {blockWords(distribution)}. {askedHeight !== height &&
          `Figures are kept for the end of each day, and these are the last up to block ${count(askedHeight)}. `}
        Addresses are not owners: one owner may have thousands, and one address may hold for millions.
      </p>
    </>
  );
}

export function Bands({ distribution, ranks }: { distribution: Distribution; ranks?: Ranks }): Markup {
  const { bands, supply_sat: supply, funded_addresses: funded, height } = distribution;
  const rows = bands.toReversed().map(({ bucket, addresses, balance_sat, addresses_or_more, balance_or_more_sat }) => {
    const rank = Number(addresses_or_more - addresses) + 1;
    const to = rank <= (ranks?.total ?? 0) ? "/rich-list" : undefined;
    return [
      rangeWords(BAND_FLOORS[bucket]!, BAND_FLOORS[bucket + 1], coinWords),
      <Link to={to} query={{ source: ranks?.source, rank }}>{count(addresses)}</Link>,
      percent(addresses, funded),
      bitcoins(balance_sat),
      <Share part={balance_sat} whole={supply} />,
      `${count(addresses_or_more)} (${percent(addresses_or_more, funded)})`,
      percent(balance_or_more_sat, supply),
    ];
  });
  const names = ["floor_sat", "addresses", "balance_sat", "addresses_or_more", "balance_or_more_sat"] as const;
  const csv = (): Value[][] => [
    ["height", ...names, "funded_addresses", "supply_sat"],
    ...bands.map((band) => [height, ...names.map((name) => band[name]), funded, supply]),
  ];
  const note = (
    <>
      Funded addresses by balance, at {blockWords(distribution)}. The last two columns add in all the larger balances.
      {" "}
      {supply === null
        ? "The supply at this block is not known, so neither are its shares."
        : "Coins with no address are in the supply, and in no row."}
    </>
  );
  const head = [
    "Balance (BTC)",
    "#Addresses",
    "#Share of addresses",
    "#They hold (BTC)",
    "#Share of supply",
    "#Addresses with this or more",
    "#Their share of supply",
  ];
  return (
    <Card id="distribution" title="Addresses by balance" scope={`block ${height}`} wide note={note} csv={csv}>
      <Table name="Addresses by balance" head={head} rows={rows} />
    </Card>
  );
}

interface PartsProps {
  readonly id: string;
  readonly title: string;
  readonly items: readonly Row[];
  /** Names the first column and the last, between which all such tables have the same. */
  readonly ends: readonly [first: string, last: string];
  endsOf(item: Row, index: number): [first: Child, last: Child];
  readonly note: string;
}

function Parts({ id, title, items, ends, endsOf, note }: PartsProps): Markup {
  const allCoins = items.reduce((total, { coins }) => total + Number(coins), 0);
  const rows = items.map((item, index) => {
    const { coins, balance_sat, supply_share } = item;
    const [first, last] = endsOf(item, index);
    return [
      first,
      `${count(coins as bigint)} (${percent(coins as bigint, allCoins)})`,
      bitcoins(balance_sat as bigint),
      <Share part={supply_share as number} whole={supply_share === null ? null : 1} />,
      last,
    ];
  });
  const height = items[0]!.height as number;
  const card = { id, title, scope: `block ${height}`, note: `At block ${count(height)}. ${note}` };
  return (
    <Card {...card} wide csv={() => csvOfItems(items)}>
      <Table name={title} head={[ends[0], "#Coins", "#BTC", "#Share of supply", ends[1]]} rows={rows} />
    </Card>
  );
}

function ScriptTypes({ items }: { items: readonly Row[] }): Markup {
  return (
    <Parts
      id="script-types"
      title="Script types"
      items={largestFirst(items)}
      ends={["Type", "#Reused (BTC)"]}
      endsOf={({ script_type, reused_sat }) => [
        scriptWords(script_type as string),
        reused_sat === null ? DASH : bitcoins(reused_sat as bigint),
      ]}
      note="Reused coins are at addresses that have spent before, and so have shown their key or script."
    />
  );
}

function Ages({ items }: { items: readonly Row[] }): Markup {
  return (
    <Parts
      id="coin-ages"
      title="Ages of the coins"
      items={items}
      ends={["Age", "#Share this old or older"]}
      endsOf={({ min_age_days, supply_share_or_more }, index) => [
        rangeWords(min_age_days as number, items[index + 1]?.min_age_days as number | undefined, ageWords),
        percent(supply_share_or_more as number | null),
      ]}
      note="A coin's age is in whole days from its block's day."
    />
  );
}

/** Draws the script types and the ages that the series ends with. */
export function partTables(visit: Visit, { source, read }: CoinSeries): Promise<Markup[]> {
  return Array.fromAsync(
    Object.entries({ scripts: ScriptTypes, ages: Ages }),
    ([name, Part]) =>
      drawSection(visit, source, async () => {
        const items = (await read(name)).steps.at(-1);
        return items && <Part items={items} />;
      }),
  );
}
