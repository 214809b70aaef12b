/** Shows a wallet, or several addresses. The page answers a POST, so that no URL or log holds them. */
import type { Child } from "hono/jsx";
import { UsageError } from "../../../base/errors.ts";
import { choice, type Values } from "../../../base/options.ts";
import { quoted } from "../../../base/text.ts";
import { bitcoins } from "../../../bitcoin/amounts.ts";
import type { Source } from "../../../bitcoin/wallet_files/sources.ts";
import type { AsOf } from "../../../queries/addresses/schemas.ts";
import { GAP_LIMIT, LimitError } from "../../../queries/limits.ts";
import { MOMENT, type Moment } from "../../../queries/moments.ts";
import { NotPublishedError } from "../../../queries/parts.ts";
import { csvFormatsOf, csvOf, type Question } from "../../../queries/question.ts";
import { WALLET_OPTIONS, WalletAddresses } from "../../../queries/wallets/addresses.ts";
import { readWallet, usedChainWords, WALLET, type Wallet } from "../../../queries/wallets/balance.ts";
import { WALLET_COINS } from "../../../queries/wallets/coins.ts";
import { PERIOD_OPTIONS, periodOf } from "../../../queries/wallets/period.ts";
import { WALLET_TRANSACTIONS } from "../../../queries/wallets/transactions.ts";
import { Chart } from "../../charts/chart.tsx";
import { atMoment, dateOf } from "../../dates.ts";
import { inField } from "../../mistakes.ts";
import { fileNameOf, respondWithCsv } from "../../responses.ts";
import { type Services, TIMEOUT_MS } from "../../services.ts";
import {
  BalanceHeadline,
  blockQuery,
  drawBooks,
  inList,
  NODE_WAIT_MS,
  OtherLists,
  PeriodForm,
} from "../../widgets/books.tsx";
import { Card, Cards, Figure } from "../../widgets/cards.tsx";
import { Message } from "../../widgets/commands.tsx";
import { Field } from "../../widgets/forms.tsx";
import { drawSection, NotPublishedNotice, StalenessWarning, Warning } from "../../widgets/notices.tsx";
import { CURSOR_QUERY } from "../../widgets/pagers.tsx";
import { Table } from "../../widgets/tables.tsx";
import { Copyable, count, QueryLink } from "../../widgets/text.tsx";
import { addressPath, type Markup, SEARCH_PATH, useVisit, type Visit, WALLET_FORM_ID } from "../../widgets/visit.ts";
import type { PageContent } from "../page.ts";

const TITLE = "Wallet";
const POINTS_MAX = 1000;
const ADDRESSES_MAX = 500;
const LISTS = { transactions: "Transactions", coins: "Coins" };

export const WALLET_QUERY = {
  ...MOMENT,
  ...WALLET_OPTIONS,
  from: PERIOD_OPTIONS.from,
  ...CURSOR_QUERY,
  list: choice(["transactions", "coins"], "what a row is", { fallback: "transactions" }),
};
type WalletQuery = Values<typeof WALLET_QUERY>;

function Controls({ hasChains }: { hasChains: boolean }): Markup {
  const { href, sealedWallet } = useVisit();
  return (
    <>
      <form id={WALLET_FORM_ID} method="post" action={href(SEARCH_PATH)} hidden>
        <input type="hidden" name="wallet" value={sealedWallet} />
      </form>
      <PeriodForm>{hasChains && <Field name="gapLimit" label="Gap limit" hint={GAP_LIMIT.default} />}</PeriodForm>
    </>
  );
}

function Summary({ wallet }: { wallet: Wallet }): Markup {
  const { gap_limit, script_types, at_height, indexed_height } = wallet;
  return (
    <>
      {at_height === indexed_height && <StalenessWarning of="live" time={wallet.at_time} />}
      {wallet.warnings.map((warning) => <Warning>{warning}</Warning>)}
      <BalanceHeadline of={wallet} beside={<Figure label="used addresses">{count(wallet.used_addresses)}</Figure>}>
        {gap_limit !== null && ` Each chain of addresses was read until ${count(gap_limit)} in a row were unused.`}
        {script_types.length > 0 && ` Used: ${usedChainWords(wallet.chains)}.`}{" "}
        This page has no link of its own, so that no URL or log holds the wallet.
      </BalanceHeadline>
    </>
  );
}

/** A file is of the page's block, though the index may move on. */
function FileLink({ wallet, download, children }: { wallet: Wallet; download: string; children: Child }): Markup {
  const query = { at: undefined, height: wallet.at_height, cursor: undefined, download };
  return <QueryLink query={query}>{children}</QueryLink>;
}

function History({ wallet }: { wallet: Wallet }): Markup {
  const { items, next_cursor } = wallet.history!;
  return (
    <Chart
      id="balance"
      title="Balance over time"
      wide
      unit="bitcoins"
      stepped
      files={<FileLink wallet={wallet} download="balances">CSV</FileLink>}
      lines={[{ name: "Balance" }]}
      points={items.map(({ time, height, balance_sat }) => ({ when: time, height, values: [balance_sat] })).reverse()}
      note={`After each ${next_cursor === null ? "block" : `of the last ${count(POINTS_MAX)} blocks`} that changed it.`}
    />
  );
}

function Addresses({ wallet }: { wallet: Wallet }): Markup {
  const { items } = wallet;
  const isCut = items.length > ADDRESSES_MAX;
  const shown = isCut ? items.toSorted((a, b) => Number(b.balance_sat - a.balance_sat)).slice(0, ADDRESSES_MAX) : items;
  const rows = shown.map(({ address, balance_sat, tx_count }) => [
    <Copyable text={address} to={addressPath(address)} query={blockQuery(wallet)} />,
    bitcoins(balance_sat),
    count(tx_count),
  ]);
  const note = isCut && `The table has the ${count(ADDRESSES_MAX)} largest of ${count(items.length)}, and the CSV all.`;
  const file = <FileLink wallet={wallet} download="addresses">CSV</FileLink>;
  return (
    <Card id="addresses" title="Addresses" wide note={note} files={file}>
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
  { list, cursor, after, wallet }: Pick<WalletQuery, "list" | "cursor"> & { after?: Moment; wallet: Wallet },
): Promise<Child> {
  const height = wallet.at_height;
  const otherLists = <OtherLists names={LISTS} current={list} />;
  const drawn = await drawBooks(services, addresses, {
    list,
    after,
    at: { height },
    cursor,
    // Transactions are shown unasked, so they must not hold up the balance.
    waitMs: list === "coins" ? TIMEOUT_MS.slow : NODE_WAIT_MS,
    fileLink: (download, words) => <FileLink wallet={wallet} download={download}>{words}</FileLink>,
    addressQuery: blockQuery(wallet),
    otherLists,
  });
  return "card" in drawn ? drawn.card : (
    <Warning>
      <Message>{drawn.problem}</Message> {otherLists}
    </Warning>
  );
}

export async function drawWallet(
  visit: Visit,
  services: Services,
  sources: readonly Source[],
  query: WalletQuery,
): Promise<PageContent> {
  const { after, at } = await inField(query.from === undefined ? "at" : "from", () => periodOf(query));
  const addresses = await WalletAddresses.ofSources(services, sources, query.gapLimit);
  let date: string | undefined;
  const body = await drawSection(visit, "index", async () => {
    const { wallet, notice, hasHistory } = await atMoment(visit, at, () => readBalance(services, addresses, at));
    if (at !== undefined) date = await dateOf(visit.published, at);
    const hasList = hasHistory && wallet.used_addresses > 0;
    // The list is read at the block of the balance, though the index may move on.
    const list = hasList && await inList(query, () => drawList(services, addresses, { ...query, after, wallet }));
    return (
      <>
        <Summary wallet={wallet} />
        <Cards>
          {notice}
          {Boolean(wallet.history?.items.length) && <History wallet={wallet} />}
          {list}
          {wallet.items.length > 0 && <Addresses wallet={wallet} />}
        </Cards>
      </>
    );
  });
  return { title: TITLE, date, body: [<Controls hasChains={addresses.chains.length > 0} />, body] };
}

export const drawWalletForms = (): PageContent => ({ title: TITLE, body: <Controls hasChains /> });

/** Gives the whole of one of the page's lists as a file. `download` names the list, or a format of the current one. */
export async function walletFile(
  { runSlowQuery }: Services,
  sources: readonly Source[],
  query: WalletQuery,
  download: string,
): Promise<Response> {
  const isOfBalance = download === "addresses" || download === "balances";
  const [list, format] = isOfBalance ? [download, "csv"] : [query.list, download];
  const question: Question = isOfBalance ? WALLET : list === "coins" ? WALLET_COINS : WALLET_TRANSACTIONS;
  if (!csvFormatsOf(question.display).includes(format)) {
    throw new UsageError(`This page has no file named ${quoted(format)}`);
  }
  const input = { ...query, cursor: undefined, history: list === "balances" };
  const answer = await runSlowQuery((context) => question.answer(context, input, sources as never));
  const from = list === "transactions" && query.from !== undefined ? `from ${query.from}` : "";
  const name = fileNameOf(TITLE, list, from, `to block ${(answer as AsOf).at_height}`, format === "csv" ? "" : format);
  return respondWithCsv(csvOf(question.display, answer, format), name);
}
