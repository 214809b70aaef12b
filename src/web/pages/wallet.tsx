/** Shows a wallet, or several addresses. The page answers a POST, so that no URL or log holds them. */
import type { Child } from "hono/jsx";
import { UsageError } from "../../base/errors.ts";
import { choice, type Values } from "../../base/options.ts";
import { quoted } from "../../base/text.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";
import { GAP_LIMIT, LimitError } from "../../queries/limits.ts";
import { MOMENT, type Moment, refuseYearOrHeight } from "../../queries/moments.ts";
import { PAGING } from "../../queries/paging.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import { csvFormatsOf, csvOf, type Question } from "../../queries/question.ts";
import { WALLET_OPTIONS, WalletAddresses } from "../../queries/wallets/addresses.ts";
import { readWallet, usedChainWords, type Wallet } from "../../queries/wallets/balance.ts";
import { WALLET_COINS } from "../../queries/wallets/coins.ts";
import { PERIOD_OPTIONS, periodOf } from "../../queries/wallets/period.ts";
import { WALLET_TRANSACTIONS } from "../../queries/wallets/transactions.ts";
import { respondWithCsv } from "../responses.ts";
import { type Services, TIMEOUT_MS } from "../services.ts";
import { drawBooks, NODE_WAIT_MS, OtherLists } from "../widgets/books.tsx";
import { Card, Cards, Figure, Figures } from "../widgets/cards.tsx";
import { Chart } from "../widgets/chart.tsx";
import { drawSection, NotPublishedNotice, StalenessWarning, Warning } from "../widgets/notices.tsx";
import { Field, Form, Table } from "../widgets/tables.tsx";
import { Block, Copyable, count, QueryLink } from "../widgets/text.tsx";
import { addressPath, type Markup, SEARCH_PATH, useVisit, type Visit, WALLET_FORM_ID } from "../widgets/visit.ts";
import type { PageContent } from "./page.ts";

const POINTS_MAX = 1000;
const LISTS = { transactions: "Transactions", coins: "Coins" };

export const WALLET_QUERY = {
  ...MOMENT,
  ...WALLET_OPTIONS,
  from: PERIOD_OPTIONS.from,
  cursor: PAGING.cursor,
  list: choice(["transactions", "coins"], "what a row is", { fallback: "transactions" }),
};
type WalletQuery = Values<typeof WALLET_QUERY>;

function Controls({ gapLimit }: { gapLimit: number | undefined }): Markup {
  const { href, sealedWallet } = useVisit();
  return (
    <>
      <form id={WALLET_FORM_ID} method="post" action={href(SEARCH_PATH)} hidden>
        <input type="hidden" name="wallet" value={sealedWallet} />
      </form>
      <Form sets={["from", "at", "height", "gapLimit", "cursor"]} label="A past balance, or a period">
        <Field name="at" label="As of a date or a block" hint="YYYY-MM-DD" />
        <Field name="from" label="Transactions from" hint="YYYY-MM-DD" />
        {gapLimit !== undefined && (
          <label>
            Gap limit
            <input name="gapLimit" type="number" min={1} max={GAP_LIMIT.max} value={gapLimit} />
          </label>
        )}
        <button type="submit">Show</button>
      </Form>
    </>
  );
}

function Summary({ wallet }: { wallet: Wallet }): Markup {
  const { gap_limit, script_types, at_height, indexed_height } = wallet;
  return (
    <>
      {at_height === indexed_height && <StalenessWarning of="live" time={wallet.at_time} />}
      {wallet.warnings.map((warning) => <Warning>{warning}</Warning>)}
      <Figures>
        <Figure label="BTC balance">{bitcoins(wallet.balance_sat)}</Figure>
        <Figure label="used addresses">{count(wallet.used_addresses)}</Figure>
      </Figures>
      <p class="note">
        Confirmed transactions through <Block height={at_height} time={wallet.at_time} />.
        {at_height !== indexed_height && " That is in the past."}
        {gap_limit !== null && ` Each chain of addresses was read until ${count(gap_limit)} in a row were unused.`}
        {script_types.length > 0 && ` Used: ${usedChainWords(wallet.chains)}.`}{" "}
        This page has no link of its own, so that no URL or log holds the wallet.
      </p>
    </>
  );
}

function History({ history: { items, next_cursor } }: { history: NonNullable<Wallet["history"]> }): Markup {
  return (
    <Chart
      id="balance"
      title="Balance over time"
      wide
      unit="bitcoins"
      stepped
      lines={[{ name: "Balance" }]}
      points={items.map(({ time, height, balance_sat }) => ({ when: time, height, values: [balance_sat] })).reverse()}
      note={`After each ${next_cursor === null ? "block" : `of the last ${count(POINTS_MAX)} blocks`} that changed it.`}
    />
  );
}

function Addresses({ items }: Pick<Wallet, "items">): Markup {
  const rows = items.map(({ address, balance_sat, tx_count }) => [
    <Copyable text={address} to={addressPath(address)} />,
    bitcoins(balance_sat),
    count(tx_count),
  ]);
  return (
    <Card id="addresses" title="Addresses" wide>
      <Table name="Addresses" head={["Address", "#Balance (BTC)", "#Transactions"]} rows={rows} />
    </Card>
  );
}

/** A wallet that has no history to show still gets its balance, with a notice that says why. */
function readBalance(
  { runSlowQuery }: Services,
  addresses: WalletAddresses,
  at: Moment | undefined,
): Promise<{ wallet: Wallet; notice?: Child; hasHistory: boolean }> {
  return runSlowQuery(async (context) => {
    try {
      return {
        wallet: await readWallet(context, addresses, { at, history: true, limit: POINTS_MAX }),
        hasHistory: true,
      };
    } catch (error) {
      if (!(error instanceof NotPublishedError || error instanceof LimitError)) throw error;
      const wallet = await readWallet(context, addresses, { at });
      if (error instanceof NotPublishedError) {
        return { wallet, notice: <NotPublishedNotice what={error.what} command={error.command} />, hasHistory: false };
      }
      return {
        wallet,
        notice: <Warning>The wallet is too busy to draw its balance over time.</Warning>,
        hasHistory: true,
      };
    }
  });
}

async function drawList(
  services: Services,
  addresses: WalletAddresses,
  { list, cursor, after, height }: Pick<WalletQuery, "list" | "cursor"> & { after?: Moment; height: number },
): Promise<Child> {
  const otherLists = <OtherLists names={LISTS} current={list} />;
  const drawn = await drawBooks(services, addresses, {
    list,
    after,
    at: { height },
    cursor,
    // Transactions are shown unasked, so they must not hold up the balance.
    waitMs: list === "coins" ? TIMEOUT_MS.slow : NODE_WAIT_MS,
    fileLink: (download, words) => (
      <QueryLink query={{ at: undefined, height, cursor: undefined, download }}>{words}</QueryLink>
    ),
    otherLists,
  });
  return "card" in drawn ? drawn.card : <Warning>{drawn.problem}. {otherLists}</Warning>;
}

export async function drawWallet(
  visit: Visit,
  services: Services,
  sources: readonly Source[],
  query: WalletQuery,
): Promise<PageContent> {
  refuseYearOrHeight(query.at);
  const { after, at } = periodOf(query);
  const addresses = await WalletAddresses.ofSources(services, sources, query.gapLimit);
  const controls = <Controls gapLimit={addresses.chains.length > 0 ? query.gapLimit : undefined} />;
  const body = await drawSection(visit, "index", async () => {
    const { wallet, notice, hasHistory } = await readBalance(services, addresses, at);
    const hasList = hasHistory && wallet.used_addresses > 0;
    // The list is read at the block of the balance, though the index may move on.
    const list = hasList && await drawList(services, addresses, { ...query, after, height: wallet.at_height });
    return (
      <>
        <Summary wallet={wallet} />
        {controls}
        <Cards>
          {notice}
          {Boolean(wallet.history?.items.length) && <History history={wallet.history!} />}
          {list}
          {wallet.items.length > 0 && <Addresses items={wallet.items} />}
        </Cards>
      </>
    );
  });
  return { title: "Wallet", body };
}

/** Gives the whole of the page's list as a file. */
export async function walletFile(
  { runSlowQuery }: Services,
  sources: readonly Source[],
  query: WalletQuery,
  format: string,
): Promise<Response> {
  const question: Question = query.list === "coins" ? WALLET_COINS : WALLET_TRANSACTIONS;
  if (!csvFormatsOf(question.display).includes(format)) {
    throw new UsageError(`This page has no file named ${quoted(format)}`);
  }
  const input = { ...query, cursor: undefined };
  const answer = await runSlowQuery((context) => question.answer(context, input, sources as never));
  return respondWithCsv(csvOf(question.display, answer, format), format === "csv" ? query.list : format);
}
