/** Draws the transactions and the coins of an address or a wallet, which are read from the node. */
import type { Child } from "hono/jsx";
import { withTimeout } from "../../base/abort.ts";
import { BusyError } from "../../base/queue.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import type { AsOf } from "../../queries/addresses/schemas.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { LimitError } from "../../queries/limits.ts";
import type { WalletAddresses } from "../../queries/wallets/addresses.ts";
import { type Coins, readCoins } from "../../queries/wallets/coins.ts";
import type { Period } from "../../queries/wallets/period.ts";
import { NodeNeededError } from "../../queries/wallets/scan.ts";
import { readTransactions, type Transactions } from "../../queries/wallets/transactions.ts";
import { failureOf, isTimeout } from "../failures.ts";
import { inField } from "../mistakes.ts";
import type { Services } from "../services.ts";
import { Card, Facts, Figure, Figures } from "./cards.tsx";
import { Field, Form, ShowButton } from "./forms.tsx";
import { CursorPages, type CursorProps } from "./pagers.tsx";
import { Table } from "./tables.tsx";
import { Block, Copyable, count, DASH, QueryLink, Time } from "./text.tsx";
import { addressPath, type Markup, type Query } from "./visit.ts";

const PAGE_SIZES = { transactions: 25, coins: 500 };
const FILE_NAMES = { csv: "CSV", koinly: "Koinly", cointracker: "CoinTracker" };
/** After this long a page does without its list. */
export const NODE_WAIT_MS = 8000;

export interface BooksRequest extends Period {
  readonly list: keyof typeof PAGE_SIZES;
  readonly cursor?: string;
  readonly waitMs: number;
  /** Counts the transactions after a block. The index cannot for a wallet, whose addresses may share one. */
  countAfter?(height: number): Promise<number>;
  /** Links to the whole list as a file. */
  fileLink(format: string, words: string): Child;
  /** An address links to its own page with this query, so that both are of one block. */
  readonly addressQuery: Query;
  /** Links to the page's other lists. */
  readonly otherLists: Child;
}

/** Gives the query that opens an address's page at the same block, unless that is the newest. */
export function blockQuery({ at_height, indexed_height }: Pick<AsOf, "at_height" | "indexed_height">): Query {
  return { at: at_height === indexed_height ? undefined : `block:${at_height}` };
}

/** The page's date has been checked by now, so an error in a list comes from where it starts. */
export function inList<T>({ cursor }: { cursor?: string }, work: () => Promise<T>): Promise<T> {
  return inField(cursor === undefined ? "from" : "cursor", work);
}

interface BalanceProps {
  readonly of: Pick<AsOf, "at_height" | "at_time" | "indexed_height"> & { readonly balance_sat: bigint };
  /** This figure stands beside the balance. */
  readonly beside: Child;
  /** These sentences end the note. */
  readonly children: Child;
}

export function BalanceHeadline({ of, beside, children }: BalanceProps): Markup {
  const { balance_sat, at_height, at_time, indexed_height } = of;
  return (
    <>
      <Figures>
        <Figure label="BTC balance">{bitcoins(balance_sat)}</Figure>
        {beside}
      </Figures>
      <p class="note">
        Confirmed transactions through <Block height={at_height} time={at_time} />.
        {at_height !== indexed_height && ` That is in the past: the index is at block ${count(indexed_height)}.`}
        {children}
      </p>
    </>
  );
}

/** `children` are a wallet's further fields. */
export function PeriodForm({ children }: { children?: Child }): Markup {
  return (
    <Form sets={["from", "at", "height", "gapLimit"]} label="A past balance, or a period">
      <Field name="at" label="As of a date or a block" />
      <Field name="from" label="Transactions from" />
      {children}
      <ShowButton />
    </Form>
  );
}

/** Links to each of these lists but the current one. */
export function OtherLists({ names, current }: { names: Readonly<Record<string, string>>; current: string }): Markup {
  const others = Object.entries(names).filter(([list]) => list !== current);
  const links = others.map(([list, words]) => (
    <QueryLink query={{ cursor: undefined, newer: undefined, list }} target={list === "coins" ? "coins" : "changes"}>
      {words}
    </QueryLink>
  ));
  return <>{links}</>;
}

function pagesOf(
  { items, next_cursor }: Transactions | Coins,
  { list, otherLists }: BooksRequest,
): Pick<CursorProps, "list" | "next" | "size" | "shown" | "more"> {
  return { list, next: next_cursor, size: PAGE_SIZES[list], shown: items.length, more: otherLists };
}

function TransactionsCard(
  { page, request, total }: { page: Transactions; request: BooksRequest; total?: number },
): Markup {
  const rows = page.items.map(({ height, time, txid, net_sat, fee_sat, balance_sat }) => [
    count(height),
    <Time value={time} />,
    <Copyable text={txid} />,
    bitcoins(net_sat),
    fee_sat === null ? DASH : bitcoins(fee_sat),
    bitcoins(balance_sat),
  ]);
  const head = ["#Block", "Time", "Transaction", "#Net (BTC)", "#Fee (BTC)", "#Balance (BTC)"];
  return (
    <Card
      id="changes"
      title="Transactions"
      wide
      note="Newest first, each with the balance after it. The net amount includes the fee, which is shown if no input is someone else's. A file holds the whole period."
      files={Object.entries(FILE_NAMES).map(([format, words]) => request.fileLink(format, words))}
    >
      {request.after !== undefined && (
        <Facts
          pairs={[
            ["Opening balance", `${bitcoins(page.opening_balance_sat)} BTC, after block ${count(page.opening_height)}`],
            ["Closing balance", `${bitcoins(page.closing_balance_sat)} BTC, after block ${count(page.at_height)}`],
          ]}
        />
      )}
      <CursorPages target="changes" what="Transactions" {...pagesOf(page, request)} total={total}>
        {rows.length === 0 ? <p class="empty">None.</p> : <Table name="Transactions" head={head} rows={rows} />}
      </CursorPages>
    </Card>
  );
}

function CoinsCard({ page, request }: { page: Coins; request: BooksRequest }): Markup {
  const rows = page.items.map(({ height, time, txid, vout, address, value_sat }) => [
    count(height),
    <Time value={time} />,
    <Copyable text={`${txid}:${vout}`} />,
    <Copyable text={address} to={addressPath(address)} query={request.addressQuery} />,
    bitcoins(value_sat),
  ]);
  const head = ["#Block", "Time", "Output", "Address", "#Value (BTC)"];
  return (
    <Card
      id="coins"
      title="Coins"
      wide
      note={`Unspent outputs, newest first: ${count(page.total)} in all, worth ${bitcoins(page.balance_sat)} BTC.`}
      files={request.fileLink("csv", FILE_NAMES.csv)}
    >
      <CursorPages target="coins" what="Coins" {...pagesOf(page, request)} total={page.total}>
        {rows.length === 0 ? <p class="empty">None.</p> : <Table name="Coins" head={head} rows={rows} />}
      </CursorPages>
    </Card>
  );
}

/** Gives the list's card or, if the list is too long or the node cannot supply it, a sentence that says so. */
export async function drawBooks(
  services: Services,
  wallet: WalletAddresses,
  request: BooksRequest,
): Promise<{ card: Markup } | { problem: string }> {
  const { list, after, at, cursor, waitMs } = request;
  const wanted = { after, at, cursor, limit: PAGE_SIZES[list] };
  const draw = async (context: QuestionContext): Promise<Markup> => {
    if (list === "coins") return <CoinsCard page={await readCoins(context, wallet, wanted)} request={request} />;
    const page = await readTransactions(context, wallet, wanted);
    return <TransactionsCard page={page} request={request} total={await request.countAfter?.(page.opening_height)} />;
  };
  try {
    const card = await services.runSlowQuery((context) =>
      withTimeout(waitMs, context.signal, (signal) => draw({ ...context, signal }))
    );
    return { card };
  } catch (error) {
    if (isTimeout(error)) return { problem: `The node is slow to list ${list}` };
    if (![NodeNeededError, BusyError, LimitError].some((kind) => error instanceof kind)) throw error;
    return { problem: (await failureOf(error, services)).message };
  }
}
