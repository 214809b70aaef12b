/** Shows the richest addresses. Every figure in the list is of one block. */
import type { Child } from "hono/jsx";
import { choice, integer } from "../../base/options.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import { type Holder, HOLDING_SOURCES, type Holdings } from "../../queries/coins/holdings.ts";
import { Card } from "../widgets/cards.tsx";
import { Form, type Head, Pager, Select, Table } from "../widgets/tables.tsx";
import { Block, Copyable, count, DASH, percent } from "../widgets/text.tsx";
import { addressPath, type Markup } from "../widgets/visit.ts";
import { withHoldings } from "./coins.tsx";
import { declarePage } from "./page.ts";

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
  { holdings: { holders, supply_sat, source }, marked }: { holdings: Holdings; marked?: number },
): Markup {
  const rows = holders.map((holder) => [
    holder.rank === marked ? <mark>{count(holder.rank)}</mark> : count(holder.rank),
    <Copyable text={holder.address} to={addressPath(holder.address)} />,
    bitcoins(holder.balance_sat),
    percent(holder.balance_sat, supply_sat),
    ...EXTRA_COLUMNS[source].cellsOf(holder),
  ]);
  const head = ["#Rank", "Address", "#Balance (BTC)", "#Of supply", ...EXTRA_COLUMNS[source].head];
  return <Table name="Rich list" head={head} rows={rows} ids={holders.map(({ rank }) => `rank-${rank}`)} />;
}

/** `children` take the place of the plain table. */
export function Holders(
  { holdings, title, children }: { holdings: Holdings; title: string; children?: Child },
): Markup {
  const { height, holders, source } = holdings;
  const csv = (): (string | number | bigint)[][] => [
    ["height", "rank", "address", "balance_sat"],
    ...holders.map(({ rank, address, balance_sat }) => [height, rank, address, balance_sat]),
  ];
  const note = (
    <>
      At <Block {...holdings} />, from{" "}
      {source === "live" ? "the index" : "a snapshot of the node's unspent coins"}. Addresses are not owners.
    </>
  );
  return (
    <Card id="richest" title={title} wide note={note} csv={csv}>{children ?? <HolderTable holdings={holdings} />}</Card>
  );
}

export const RICH_LIST_PAGE = declarePage({
  path: "/rich-list",
  query: {
    page: integer("from 1", { min: 1, max: 1_000_000, fallback: 1 }),
    rank: integer("shows the page that has it", { min: 1, max: 1_000_000_000 }),
    source: choice(HOLDING_SOURCES, "where the list comes from"),
  },
  async draw(visit, { query: { rank, source, ...query } }) {
    const page = rank === undefined ? query.page : Math.ceil(rank / PAGE_SIZE);
    const list = await withHoldings(
      visit,
      { source, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE },
      (holdings) => (
        <Holders holdings={holdings} title={`The ${count(holdings.total)} largest balances`}>
          {holdings.holders.length === 0
            ? <p class="empty">The list ends before this page.</p>
            : <HolderTable holdings={holdings} marked={rank} />}
          <Pager page={page} size={PAGE_SIZE} total={holdings.total} />
        </Holders>
      ),
    );
    const controls = (
      <Form sets={["page", "rank", "source"]} label="Jump to a rank">
        <label>
          Rank<input name="rank" type="number" min={1} value={rank} />
        </label>
        <Select name="source" label="From" choices={SOURCES} />
        <button type="submit">Show</button>
      </Form>
    );
    return { title: "Rich list", body: [controls, list] };
  },
});
