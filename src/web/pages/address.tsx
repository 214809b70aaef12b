/** Shows one address's totals, its balance over time and its transactions. */
import type { Child } from "hono/jsx";
import { choice } from "../../base/options.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import { readBalances } from "../../queries/addresses/balances.ts";
import { type AddressHistory, readHistory } from "../../queries/addresses/history.ts";
import { readTotals } from "../../queries/addresses/lookups.ts";
import type { AddressTotals } from "../../queries/addresses/schemas.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { MOMENT, type Moment, refuseYearOrHeight } from "../../queries/moments.ts";
import { PAGING } from "../../queries/paging.ts";
import { WalletAddresses } from "../../queries/wallets/addresses.ts";
import { PERIOD_OPTIONS, periodOf } from "../../queries/wallets/period.ts";
import { addressInPath } from "../parameters.ts";
import type { Services } from "../services.ts";
import { drawBooks, ListPager, NODE_WAIT_MS, OtherLists } from "../widgets/books.tsx";
import { Card, Cards, Facts, Figure, Figures } from "../widgets/cards.tsx";
import { Chart } from "../widgets/chart.tsx";
import { drawSection, IndexTrustWarning, StalenessWarning, Warning } from "../widgets/notices.tsx";
import { Field, Form, Table } from "../widgets/tables.tsx";
import { Block, Copyable, count, Link, QueryLink, Time } from "../widgets/text.tsx";
import type { Markup } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

const BLOCKS_PER_PAGE = 50;
const LISTS = { transactions: "By transaction", blocks: "By block", coins: "Coins" };

interface ListRequest {
  readonly list: keyof typeof LISTS;
  readonly from: string | number | undefined;
  readonly after: Moment | undefined;
  readonly height: number;
  readonly cursor: string | undefined;
}

function Totals({ totals }: { totals: AddressTotals }): Markup {
  const { at_height, indexed_height, used, heights_exact } = totals;
  const block = (height: number | null, time: string | null): Child =>
    height === null ? null : <Block height={height} time={time} />;
  return (
    <>
      <Figures>
        <Figure label="BTC balance">{bitcoins(totals.balance_sat)}</Figure>
        <Figure label="transactions">{count(totals.tx_count)}</Figure>
      </Figures>
      <p class="note">
        Confirmed transactions through <Block height={at_height} time={totals.at_time} />.
        {at_height !== indexed_height && (
          <>
            {" That is in the past:"}{" "}
            <QueryLink query={{ at: undefined, height: undefined, cursor: undefined }}>
              see it at block {count(indexed_height)}
            </QueryLink>.
          </>
        )}
        {!used && " None touches this address."}
        {!heights_exact && " Last heights may be too high."}
      </p>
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

function Changes({ page: { address, at_height, items, next_cursor } }: { page: AddressHistory }): Markup {
  const title = "Change in each block";
  const rows = items.map((item) => [
    count(item.height),
    <Time value={item.time} />,
    count(item.tx_count),
    ...[item.received_sat, item.sent_sat, item.balance_sat].map(bitcoins),
  ]);
  const head = ["#Block", "Time", "#Transactions", "#Received (BTC)", "#Sent (BTC)", "#Balance (BTC)"];
  const file = <Link to={`/v1/address/${address}/history`} query={{ height: at_height, format: "csv" }}>CSV</Link>;
  return (
    <Card id="changes" title={title} wide note="Newest first, each with the balance after it." files={file}>
      <Table name={title} head={head} rows={rows} />
      <ListPager next={next_cursor} list="blocks">
        <OtherLists names={LISTS} current="blocks" />
      </ListPager>
    </Card>
  );
}

/** The change in each block needs no node, so it stands in for a list that the node cannot supply. */
async function drawList(services: Services, address: string, request: ListRequest): Promise<Child> {
  const { list, from, after, height, cursor } = request;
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
    fileLink: (format, words) => (
      <Link to={`/v1/address/${address}/${list}`} query={{ ...list === "transactions" && { from }, height, format }}>
        {words}
      </Link>
    ),
    otherLists: <OtherLists names={LISTS} current={list} />,
  });
  if ("card" in drawn) return drawn.card;
  return [<Warning>{drawn.problem}. Here is the change in each block instead.</Warning>, await drawChanges()];
}

export const ADDRESS_PAGE = declarePage({
  path: "/address/{address}",
  query: {
    ...MOMENT,
    from: PERIOD_OPTIONS.from,
    cursor: PAGING.cursor,
    list: choice(["transactions", "blocks", "coins"], "what a row is", { fallback: "transactions" }),
  },
  async draw(visit, { subject, query, services }) {
    refuseYearOrHeight(query.at);
    const address = addressInPath(subject, visit.network);
    const { after, at: wanted } = periodOf(query);
    const { index } = visit.published.reader;
    const body = await drawSection(visit, "index", async () => {
      // The rest is read at the block of the totals, though the index may move on.
      const totals = await readTotals(services, address.text, wanted);
      const at = { height: totals.at_height };
      const past = totals.used && await drawSection(visit, "index", async () => {
        const { sampled, points } = await readBalances(index, address.text, at);
        const line = points.map(({ time, height, balance_sat }) => ({ when: time, height, values: [balance_sat] }));
        if (totals.at_time !== null && line.at(-1)?.height !== at.height) {
          line.push({ when: totals.at_time, ...at, values: [totals.balance_sat] });
        }
        const note = sampled
          ? "It has too many changes to draw, so these are evenly spaced blocks. It may have held more or less between them."
          : "After each block that changed it.";
        return [
          <Chart
            id="balance"
            title="Balance over time"
            wide
            unit="bitcoins"
            stepped={!sampled}
            lines={[{ name: "Balance" }]}
            points={line}
            note={note}
          >
            <Form sets={["from", "at", "height", "cursor"]} label="A past balance, or a period">
              <Field name="at" label="As of a date or a block" hint="YYYY-MM-DD" />
              <Field name="from" label="Transactions from" hint="YYYY-MM-DD" />
              <button type="submit">Show</button>
            </Form>
          </Chart>,
          await drawList(services, address.text, { ...query, after, height: at.height }),
        ];
      });
      return [
        <IndexTrustWarning tip={await checkedTip(index)} />,
        wanted === undefined && <StalenessWarning of="live" time={totals.at_time} />,
        <Totals totals={totals} />,
        <Cards>{past}</Cards>,
      ];
    });
    return {
      title: `Address ${address.text}`,
      heading: (
        <>
          Address <Copyable text={address.text} />
        </>
      ),
      body,
    };
  },
});
