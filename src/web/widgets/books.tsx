/** Draws the transactions and the coins of an address or a wallet, which are read from the node. */
import type { Child } from "hono/jsx";
import { withTimeout } from "../../base/abort.ts";
import { BusyError } from "../../base/queue.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { LimitError } from "../../queries/limits.ts";
import type { WalletAddresses } from "../../queries/wallets/addresses.ts";
import { type Coins, readCoins } from "../../queries/wallets/coins.ts";
import type { Period } from "../../queries/wallets/period.ts";
import { NodeNeededError } from "../../queries/wallets/scan.ts";
import { readTransactions, type Transactions } from "../../queries/wallets/transactions.ts";
import { failureOf, isTimeout } from "../failures.ts";
import type { Services } from "../services.ts";
import { Card, Facts } from "./cards.tsx";
import { Table } from "./tables.tsx";
import { Copyable, count, DASH, QueryLink, Time } from "./text.tsx";
import { addressPath, type Markup, useVisit } from "./visit.ts";

const PAGE_SIZES = { transactions: 25, coins: 500 };
const FILE_NAMES = { csv: "CSV", koinly: "Koinly", cointracker: "CoinTracker" };
/** After this long a page does without its list. */
export const NODE_WAIT_MS = 8000;

export interface BooksRequest extends Period {
  readonly list: keyof typeof PAGE_SIZES;
  readonly cursor?: string;
  readonly waitMs: number;
  /** Links to the whole list as a file. */
  fileLink(format: string, words: string): Child;
  /** Links to the page's other lists. */
  readonly otherLists: Child;
}

export function ListPager({ next, list, children }: { next: string | null; list: string; children: Child }): Markup {
  return (
    <nav class="pager" aria-label="Pages of the list">
      {useVisit().query.cursor !== undefined && <QueryLink query={{ cursor: undefined }}>Newest</QueryLink>}
      {next !== null && <QueryLink query={{ cursor: next, list }}>Older</QueryLink>}
      {children}
    </nav>
  );
}

/** Links to each of these lists but the current one. */
export function OtherLists({ names, current }: { names: Readonly<Record<string, string>>; current: string }): Markup {
  const others = Object.entries(names).filter(([list]) => list !== current);
  return <>{others.map(([list, words]) => <QueryLink query={{ cursor: undefined, list }}>{words}</QueryLink>)}</>;
}

function TransactionsCard({ page, request }: { page: Transactions; request: BooksRequest }): Markup {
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
      {rows.length === 0 ? <p class="empty">None.</p> : <Table name="Transactions" head={head} rows={rows} />}
      <ListPager next={page.next_cursor} list="transactions">{request.otherLists}</ListPager>
    </Card>
  );
}

function CoinsCard({ page, request }: { page: Coins; request: BooksRequest }): Markup {
  const rows = page.items.map(({ height, time, txid, vout, address, value_sat }) => [
    count(height),
    <Time value={time} />,
    <Copyable text={`${txid}:${vout}`} />,
    <Copyable text={address} to={addressPath(address)} />,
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
      {rows.length === 0 ? <p class="empty">None.</p> : <Table name="Coins" head={head} rows={rows} />}
      <ListPager next={page.next_cursor} list="coins">{request.otherLists}</ListPager>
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
  const draw = async (context: QuestionContext): Promise<Markup> =>
    list === "coins"
      ? <CoinsCard page={await readCoins(context, wallet, wanted)} request={request} />
      : <TransactionsCard page={await readTransactions(context, wallet, wanted)} request={request} />;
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
