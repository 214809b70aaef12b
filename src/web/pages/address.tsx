/** Shows one address's totals, its balance over time and its transactions. */
import type { Child } from "hono/jsx";
import { NEVER, withTimeout } from "../../base/abort.ts";
import { choice } from "../../base/options.ts";
import { BusyError } from "../../base/queue.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import type { Address } from "../../bitcoin/address.ts";
import { readBalances } from "../../queries/addresses/balances.ts";
import { type AddressHistory, type HistoryRequest, readHistory } from "../../queries/addresses/history.ts";
import { readTotals } from "../../queries/addresses/lookups.ts";
import type { AddressTotals } from "../../queries/addresses/schemas.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { type AddressTransactions, NodeNeededError, readTransactions } from "../../queries/addresses/transactions.ts";
import { MOMENT, momentOf, refuseYearOrHeight } from "../../queries/moments.ts";
import { PAGING } from "../../queries/paging.ts";
import { failureOf, isTimeout } from "../failures.ts";
import { addressInPath } from "../parameters.ts";
import type { Services } from "../services.ts";
import { Card, Cards, Facts, Figure, Figures } from "../widgets/cards.tsx";
import { Chart } from "../widgets/chart.tsx";
import { drawSection, IndexTrustWarning, StalenessWarning, Warning } from "../widgets/notices.tsx";
import { Field, Form, Table } from "../widgets/tables.tsx";
import { Block, Copyable, count, QueryLink, Time } from "../widgets/text.tsx";
import { type Markup, useVisit } from "../widgets/visit.ts";
import { declarePage } from "./page.ts";

const PAGE_SIZES = { transactions: 10, blocks: 50 };
/** After this long the page shows the change in each block, which needs no node. */
const NODE_TIMEOUT_MS = 8000;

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

function Changes(
  { page: { items, next_cursor }, list }: { page: AddressHistory | AddressTransactions; list: keyof typeof PAGE_SIZES },
): Markup {
  const ofBlocks = list === "blocks";
  const title = ofBlocks ? "Change in each block" : "Transactions";
  const rows = items.map((item) => [
    count(item.height),
    <Time value={item.time} />,
    "txid" in item ? <Copyable text={item.txid} /> : count(item.tx_count),
    ...[item.received_sat, item.sent_sat, item.balance_sat].map(bitcoins),
  ]);
  const head = [
    "#Block",
    "Time",
    ofBlocks ? "#Transactions" : "Transaction",
    "#Received (BTC)",
    "#Sent (BTC)",
    "#Balance (BTC)",
  ];
  const csv = items.length === 0
    ? undefined
    : () => [Object.keys(items[0]!), ...items.map((item) => Object.values(item))];
  return (
    <Card id="changes" title={title} wide note="Newest first, each with the balance after it." csv={csv}>
      <Table name={title} head={head} rows={rows} />
      <nav class="pager" aria-label="Pages of the list">
        {useVisit().query.cursor !== undefined && <QueryLink query={{ cursor: undefined }}>Newest</QueryLink>}
        {next_cursor !== null && <QueryLink query={{ cursor: next_cursor, list }}>Older</QueryLink>}
        <QueryLink query={{ cursor: undefined, list: ofBlocks ? undefined : "blocks" }}>
          {ofBlocks ? "By transaction" : "By block"}
        </QueryLink>
      </nav>
    </Card>
  );
}

async function changesOf(
  services: Services,
  address: Address,
  { list, ...query }: HistoryRequest & { list?: string },
): Promise<Child> {
  let notice: Child;
  if (list !== "blocks") {
    try {
      const page = await withTimeout(
        NODE_TIMEOUT_MS,
        NEVER,
        (signal) =>
          services.runSlowQuery((context) =>
            readTransactions({ ...context, signal }, address, { ...query, limit: PAGE_SIZES.transactions })
          ),
      );
      return <Changes page={page} list="transactions" />;
    } catch (error) {
      if (!(error instanceof NodeNeededError || error instanceof BusyError || isTimeout(error))) throw error;
      const cause = isTimeout(error)
        ? "The node is slow to list transactions"
        : (await failureOf(error, services)).message;
      notice = <Warning>{cause}. Here is the change in each block instead.</Warning>;
    }
  }
  const page = await readHistory(services.index, address.text, { ...query, limit: PAGE_SIZES.blocks });
  return [notice, <Changes page={page} list="blocks" />];
}

export const ADDRESS_PAGE = declarePage({
  path: "/address/{address}",
  query: { ...MOMENT, cursor: PAGING.cursor, list: choice(["transactions", "blocks"], "what a row is") },
  async draw(visit, { subject, query, services }) {
    refuseYearOrHeight(query.at);
    const address = addressInPath(subject, visit.network);
    const wanted = momentOf(query);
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
            <Form sets={["at", "height", "cursor"]} label="A past balance">
              <Field name="at" label="As of a date or a block" hint="YYYY-MM-DD" />
              <button type="submit">Show</button>
            </Form>
          </Chart>,
          await changesOf(services, address, { at, cursor: query.cursor, list: query.list }),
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
