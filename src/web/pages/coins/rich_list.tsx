/** Shows the richest addresses. Every figure in the list is of one block. */
import type { Child } from "hono/jsx";
import { choice, integer } from "../../../base/options.ts";
import { bitcoins } from "../../../bitcoin/amounts.ts";
import { MONTH_RANKS } from "../../../figures/rank_months.ts";
import { RANKS_SHOWN } from "../../../figures/ranks.ts";
import { type Holder, HOLDING_SOURCES, type Holdings } from "../../../queries/coins/holdings.ts";
import { LATE_SPENDS_NOTE } from "../../../queries/coins/ranks.ts";
import { AT, type Moment } from "../../../queries/moments.ts";
import type { Published } from "../../../queries/published.ts";
import { readFirstAndLastDay } from "../../../queries/series/coins.ts";
import { periodOf } from "../../../queries/series/periods.ts";
import { CHAIN_DAYS } from "../../../tables/chain_figures.ts";
import { dateAt, endOf, today } from "../../dates.ts";
import { FieldError, inField } from "../../mistakes.ts";
import { Card } from "../../widgets/cards.tsx";
import { Message } from "../../widgets/commands.tsx";
import { DateField, Field, Form, Select, ShowButton } from "../../widgets/forms.tsx";
import { Warning } from "../../widgets/notices.tsx";
import { NumberedPages } from "../../widgets/pagers.tsx";
import { type Head, Table } from "../../widgets/tables.tsx";
import { Block, Copyable, count, DASH, Link, percent } from "../../widgets/text.tsx";
import { addressPath, type Markup, useVisit, type Visit } from "../../widgets/visit.ts";
import { withHoldings } from "./holdings.tsx";
import { declarePage } from "../page.ts";

const TITLE = "Rich list";
const LIST_ID = "richest";
const PAGE_SIZE = 50;
const SOURCES = { "": "The newest", "live": "The index", "snapshot": "The last snapshot" };
const EXTRA_COLUMNS: Readonly<Record<Holdings["source"], { head: Head; cellsOf(holder: Holder): Child[] }>> = {
  live: {
    head: ["#Transactions", "#Last spent"],
    cellsOf: ({ lifetime }) =>
      lifetime === undefined ? [DASH, DASH] : [
        count(lifetime.tx_count),
        lifetime.last_spend_time?.slice(0, 10) ?? (lifetime.sent_sat === 0n ? "Never" : DASH),
      ],
  },
  snapshot: {
    head: ["#Coins", "#Oldest coin"],
    cellsOf: ({ utxo_count, first_seen }) => [count(utxo_count!), first_seen ?? DASH],
  },
};

export function HolderTable(
  { holdings: { holders, supply_sat, source, monthEnd, height }, marked }: { holdings: Holdings; marked?: number },
): Markup {
  // A month ends by median time, and a date on an address's page by the blocks' own, so the link names the block.
  const asOf = monthEnd === undefined ? undefined : { at: `block:${height}` };
  const rows = holders.map((holder) => [
    holder.rank === marked ? <mark>{count(holder.rank)}</mark> : count(holder.rank),
    <Copyable text={holder.address} to={addressPath(holder.address)} query={asOf} />,
    bitcoins(holder.balance_sat),
    percent(holder.balance_sat, supply_sat),
    ...EXTRA_COLUMNS[source].cellsOf(holder),
  ]);
  const head = ["#Rank", "Address", "#Balance (BTC)", "#Of supply", ...EXTRA_COLUMNS[source].head];
  const ids = holders.map(({ rank }) => `rank-${rank}`);
  return <Table name={TITLE} head={head} rows={rows} ids={ids} marked={marked ? `rank-${marked}` : undefined} />;
}

/** Links to the whole of the list, of which a page shows a part. */
function fileLink({ source, monthEnd, unspentSince }: Holdings): Child {
  if (source === "snapshot") return <Link to="/v1/rich-list" query={{ format: "csv" }}>CSV</Link>;
  const since = unspentSince === undefined ? undefined : `block:${unspentSince}`;
  return <Link to="/v1/ranks" query={{ at: monthEnd, unspentSince: since, format: "csv" }}>CSV</Link>;
}

/** `children` take the place of the plain table. */
export function Holders(
  { holdings, title, children }: { holdings: Holdings; title: string; children?: Child },
): Markup {
  const { height, holders, source, monthEnd, unspentSince, heightsExact } = holdings;
  const among = count(monthEnd === undefined ? RANKS_SHOWN : MONTH_RANKS);
  const csv = (): (string | number | bigint)[][] => [
    ["height", "rank", "address", "balance_sat"],
    ...holders.map(({ rank, address, balance_sat }) => [height, rank, address, balance_sat]),
  ];
  const download = useVisit().isFile ? { csv, scope: `block ${height}` } : { files: fileLink(holdings) };
  const note = (
    <>
      At <Block {...holdings} />, from {source === "live" ? "the index" : "a snapshot of the node's unspent coins"}.
      {monthEnd && ` Past ranks are kept for the end of each month, and these are of ${monthEnd}.`}
      {unspentSince !== undefined &&
        ` Of the first ${among} ranks, these were in use by block ${count(unspentSince)}, and have not spent since.`}
      {" "}
      Addresses are not owners.
    </>
  );
  return (
    <Card id={LIST_ID} title={title} wide note={note} {...download}>
      {unspentSince !== undefined && !heightsExact && (
        <Warning>
          <Message>{LATE_SPENDS_NOTE}</Message>
        </Warning>
      )}
      {children ?? <HolderTable holdings={holdings} />}
    </Card>
  );
}

/** Gives the nearest month's end that has ranks, or else today. */
async function nearestRankDate(published: Published, moment: Moment): Promise<string> {
  const [first, last] = await readFirstAndLastDay(published.reader, { name: CHAIN_DAYS.name });
  const firstEnd = first && periodOf(first, "month").last;
  const isEarly = firstEnd !== undefined && firstEnd < last! && "timeMs" in moment && dateAt(moment.timeMs) < firstEnd;
  return isEarly ? firstEnd : today();
}

/** Works like `withHoldings`, but ties an error to the field of the date that caused it. */
export async function withRanks(
  visit: Visit,
  request: Parameters<typeof withHoldings>[1],
  draw: (holdings: Holdings) => Child,
): Promise<Markup> {
  const { at, since } = request;
  const read = (): Promise<Markup> => withHoldings(visit, request, draw);
  if (since === undefined) return await inField("at", read, () => at && nearestRankDate(visit.published, at));
  // Where there are two dates, `at` is tried alone to learn which is at fault.
  if (at !== undefined) await withRanks(visit, { at, offset: 0, limit: 0 }, () => null);
  return await inField("unspentSince", read);
}

function Controls(): Markup {
  const { query } = useVisit();
  return (
    <Form sets={["rank", "at", "unspentSince", "source"]} label="Choose the list">
      <Field name="rank" label="Rank" />
      <DateField />
      <Field name="unspentSince" label="Not spent since" />
      {(query.at ?? query.unspentSince) === undefined && <Select name="source" label="From" choices={SOURCES} />}
      <ShowButton />
    </Form>
  );
}

export const RICH_LIST_PAGE = declarePage({
  path: "/rich-list",
  query: {
    page: integer("from 1", { min: 1, max: 1_000_000, fallback: 1 }),
    rank: integer("shows the page that has it", { min: 1, max: 1_000_000_000 }),
    source: choice(HOLDING_SOURCES, "where the list comes from"),
    at: AT,
    unspentSince: AT,
  },
  drawForms: () => ({ title: TITLE, body: <Controls /> }),
  async draw(visit, { query: { rank, source, ...query } }) {
    const [at, since] = [query.at, query.unspentSince].map((text) => text === undefined ? undefined : endOf(text));
    if (since !== undefined && rank !== undefined) {
      throw new FieldError("rank", "A list of unspent addresses skips ranks. Give only one of the two");
    }
    const page = rank === undefined ? query.page : Math.ceil(rank / PAGE_SIZE);
    const request = { source, at, since, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
    let date: string | undefined;
    const list = await withRanks(visit, request, (holdings) => {
      const { total, holders, monthEnd } = holdings;
      if (rank !== undefined && rank > total) {
        throw new FieldError("rank", `The list has ${count(total)} ranks`, { nearest: total ? `${total}` : undefined });
      }
      date = monthEnd;
      const title = since
        ? `${count(total)} large balances that have not spent`
        : `The ${count(total)} largest balances`;
      return (
        <Holders holdings={holdings} title={title}>
          <NumberedPages page={page} size={PAGE_SIZE} total={total} target={LIST_ID}>
            {holders.length === 0
              ? <p class="empty">{total === 0 ? "None." : "The list ends before this page."}</p>
              : <HolderTable holdings={holdings} marked={rank} />}
          </NumberedPages>
        </Holders>
      );
    });
    return { title: TITLE, date, body: [<Controls />, list] };
  },
});
