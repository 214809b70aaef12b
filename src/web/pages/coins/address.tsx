/** Shows one address's totals, its balance over time and its transactions. */
import type { Child } from "hono/jsx";
import { choice } from "../../../base/options.ts";
import { bitcoins } from "../../../bitcoin/amounts.ts";
import { readBalances } from "../../../queries/addresses/balances.ts";
import { type AddressHistory, readHistory } from "../../../queries/addresses/history.ts";
import { readTotals } from "../../../queries/addresses/lookups.ts";
import type { AddressTotals } from "../../../queries/addresses/schemas.ts";
import { checkedTip } from "../../../queries/addresses/totals.ts";
import type { IndexReader } from "../../../queries/index/reader.ts";
import { MOMENT, type Moment } from "../../../queries/moments.ts";
import { WalletAddresses } from "../../../queries/wallets/addresses.ts";
import { PERIOD_OPTIONS, periodOf } from "../../../queries/wallets/period.ts";
import { Chart } from "../../charts/chart.tsx";
import { atMoment, dateOf } from "../../dates.ts";
import { inField } from "../../mistakes.ts";
import { addressInPath } from "../../parameters.ts";
import type { Services } from "../../services.ts";
import {
  BalanceHeadline,
  blockQuery,
  drawBooks,
  inList,
  NODE_WAIT_MS,
  OtherLists,
  PeriodForm,
} from "../../widgets/books.tsx";
import { Card, Cards, Facts, Figure } from "../../widgets/cards.tsx";
import { Message } from "../../widgets/commands.tsx";
import { drawSection, IndexTrustWarning, StalenessWarning, Warning } from "../../widgets/notices.tsx";
import { CURSOR_QUERY, CursorPages } from "../../widgets/pagers.tsx";
import { Table } from "../../widgets/tables.tsx";
import { Block, Copyable, count, Link, Time } from "../../widgets/text.tsx";
import type { Markup } from "../../widgets/visit.ts";
import { declarePage, type PageContent } from "../page.ts";

const BLOCKS_PER_PAGE = 50;
const LISTS = { transactions: "By transaction", blocks: "By block", coins: "Coins" };

interface ListRequest {
  readonly list: keyof typeof LISTS;
  readonly from: string | number | undefined;
  readonly after: Moment | undefined;
  readonly cursor: string | undefined;
}

function Totals({ totals }: { totals: AddressTotals }): Markup {
  const { used, heights_exact } = totals;
  const block = (height: number | null, time: string | null): Child =>
    height === null ? null : <Block height={height} time={time} />;
  return (
    <>
      <BalanceHeadline of={totals} beside={<Figure label="transactions">{count(totals.tx_count)}</Figure>}>
        {!used && " None touches this address."}
        {!heights_exact && " Last heights may be too high."}
      </BalanceHeadline>
      {used && (
        <Facts
          pairs={[
            ["Received", `${bitcoins(totals.received_sat)} BTC`],
            ["Sent", `${bitcoins(totals.sent_sat)} BTC`],
            ["First seen", block(totals.first_height, totals.first_time)],
            ["Last active", block(totals.last_height, totals.last_time)],
            ["Last spent", block(totals.last_spend_height, totals.last_spend_time)],
          ]}
        />
      )}
    </>
  );
}

function historyFile(address: string, height: number): Child {
  return <Link to={`/v1/address/${address}/history`} query={{ height, format: "csv" }}>CSV</Link>;
}

function Changes({ page: { address, at_height, items, next_cursor } }: { page: AddressHistory }): Markup {
  const title = "Change in each block";
  const rows = items.map((item) => [
    count(item.height),
    <Time value={item.time} />,
    count(item.tx_count),
    ...[item.received_sat, item.sent_sat, item.balance_sat].map(bitcoins),
  ]);
  const head = ["#Block", "Time", "#Transactions", "#Received (BTC)", "#Sent (BTC)", "#Balance (BTC)"];
  const pages = { next: next_cursor, size: BLOCKS_PER_PAGE, shown: rows.length };
  const file = historyFile(address, at_height);
  return (
    <Card id="changes" title={title} wide note="Newest first, each with the balance after it." files={file}>
      <CursorPages
        target="changes"
        list="blocks"
        what="Blocks"
        {...pages}
        more={<OtherLists names={LISTS} current="blocks" />}
      >
        <Table name={title} head={head} rows={rows} />
      </CursorPages>
    </Card>
  );
}

/** The change in each block needs no node, so it stands in for a list that the node cannot supply. */
async function drawList(services: Services, totals: AddressTotals, request: ListRequest): Promise<Child> {
  const { list, from, after, cursor } = request;
  const { address, at_height: height } = totals;
  const at = { height };
  const drawChanges = async (): Promise<Markup> => {
    const wanted = { at, cursor: list === "coins" ? undefined : cursor, limit: BLOCKS_PER_PAGE };
    return <Changes page={await readHistory(services.index, address, wanted)} />;
  };
  if (list === "blocks") return await drawChanges();
  const drawn = await drawBooks(services, WalletAddresses.ofAddress(address), {
    list,
    after,
    at,
    cursor,
    waitMs: NODE_WAIT_MS,
    countAfter: async (opening) =>
      totals.tx_count - (opening === 0 ? 0 : (await readTotals(services, address, { height: opening })).tx_count),
    addressQuery: blockQuery(totals),
    fileLink: (format, words) => (
      <Link to={`/v1/address/${address}/${list}`} query={{ ...list === "transactions" && { from }, height, format }}>
        {words}
      </Link>
    ),
    otherLists: <OtherLists names={LISTS} current={list} />,
  });
  if ("card" in drawn) return drawn.card;
  return [
    <Warning>
      Here is the change in each block instead. <Message>{drawn.problem}</Message>
    </Warning>,
    await drawChanges(),
  ];
}

async function drawBalance(index: IndexReader, totals: AddressTotals): Promise<Markup> {
  const { address, at_height: height, at_time, balance_sat } = totals;
  const { sampled, points } = await readBalances(index, address, { height });
  const line = points.map(({ time, height, balance_sat }) => ({ when: time, height, values: [balance_sat] }));
  if (at_time !== null && line.at(-1)?.height !== height) line.push({ when: at_time, height, values: [balance_sat] });
  const note = sampled
    ? "It has too many changes to draw, so these are evenly spaced blocks. It may have held more or less between them."
    : "After each block that changed it.";
  return (
    <Chart
      id="balance"
      title="Balance over time"
      wide
      unit="bitcoins"
      stepped={!sampled}
      lines={[{ name: "Balance" }]}
      points={line}
      note={note}
      scope={address}
      files={sampled ? historyFile(address, height) : undefined}
    />
  );
}

function headOf(address: string): Omit<PageContent, "body"> {
  return { title: `Address ${address}`, heading: ["Address ", <Copyable text={address} />] };
}

export const ADDRESS_PAGE = declarePage({
  path: "/address/{address}",
  query: {
    ...MOMENT,
    from: PERIOD_OPTIONS.from,
    ...CURSOR_QUERY,
    list: choice(["transactions", "blocks", "coins"], "what a row is", { fallback: "transactions" }),
  },
  drawForms: (subject, { network }) => ({ ...headOf(addressInPath(subject, network).text), body: <PeriodForm /> }),
  async draw(visit, { subject, query, services }) {
    const { published, network } = visit;
    const { text: address } = await inField("q", () => addressInPath(subject, network));
    const { after, at } = await inField(query.from === undefined ? "at" : "from", () => periodOf(query));
    const { index } = published.reader;
    let date: string | undefined;
    const body = await drawSection(visit, "index", async () => {
      const totals = await atMoment(visit, at, () => readTotals(services, address, at));
      if (at !== undefined) date = await dateOf(published, at);
      // The rest is read at the block of the totals, though the index may move on.
      const past = totals.used && await drawSection(visit, "index", async () => [
        await drawBalance(index, totals),
        await inList(query, () => drawList(services, totals, { ...query, after })),
      ]);
      return [
        <IndexTrustWarning tip={await checkedTip(index)} />,
        at === undefined && <StalenessWarning of="live" time={totals.at_time} />,
        <Totals totals={totals} />,
        <Cards>{past}</Cards>,
      ];
    });
    return { ...headOf(address), date, body: [<PeriodForm />, body] };
  },
});
