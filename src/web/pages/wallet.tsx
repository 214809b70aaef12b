/** Shows a wallet, or several addresses. The page answers a POST, so that no URL or log holds them. */
import { bitcoins } from "../../bitcoin/amounts.ts";
import { readWallet, usedChainWords } from "../../queries/addresses/wallet.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import type { Services } from "../services.ts";
import { Card, Cards, Figure, Figures } from "../widgets/cards.tsx";
import { Chart } from "../widgets/chart.tsx";
import { drawSection, StalenessWarning, Warning } from "../widgets/notices.tsx";
import { Table } from "../widgets/tables.tsx";
import { Block, Copyable, count } from "../widgets/text.tsx";
import { addressPath, type Visit } from "../widgets/visit.ts";
import type { PageContent } from "./page.ts";

const POINTS_MAX = 1000;

export async function drawWallet(
  visit: Visit,
  { runSlowQuery }: Services,
  texts: readonly string[],
): Promise<PageContent> {
  const sources = texts.map((text) => ({ text }));
  const body = await drawSection(visit, "index", async () => {
    const wallet = await runSlowQuery((context) =>
      readWallet(context, sources, { history: true, limit: POINTS_MAX })
        .catch((error) => error instanceof NotPublishedError ? readWallet(context, sources, {}) : Promise.reject(error))
    );
    const { items, history, gap_limit, script_types } = wallet;
    const rows = items.map(({ address, balance_sat, tx_count }) => [
      <Copyable text={address} to={addressPath(address)} />,
      bitcoins(balance_sat),
      count(tx_count),
    ]);
    const points =
      history?.items.map(({ time, height, balance_sat }) => ({ when: time, height, values: [balance_sat] }))
        .reverse() ?? [];
    return (
      <>
        <StalenessWarning of="live" time={wallet.at_time} />
        {wallet.warnings.map((warning) => <Warning>{warning}</Warning>)}
        <Figures>
          <Figure label="BTC balance">{bitcoins(wallet.balance_sat)}</Figure>
          <Figure label="used addresses">{count(wallet.used_addresses)}</Figure>
        </Figures>
        <p class="note">
          Confirmed transactions through <Block height={wallet.at_height} time={wallet.at_time} />.
          {gap_limit !== null && ` Each chain of addresses was read until ${count(gap_limit)} in a row were unused.`}
          {script_types.length > 0 && ` Used: ${usedChainWords(wallet.chains)}.`}{" "}
          This page has no link of its own, so that no log or history keeps the wallet.
        </p>
        <Cards>
          {points.length > 0 && (
            <Chart
              id="balance"
              title="Balance over time"
              wide
              unit="bitcoins"
              stepped
              lines={[{ name: "Balance" }]}
              points={points}
              note={`After each ${
                history!.next_cursor === null ? "block" : `of the last ${count(POINTS_MAX)} blocks`
              } that changed it.`}
            />
          )}
          {rows.length > 0 && (
            <Card id="addresses" title="Addresses" wide>
              <Table name="Addresses" head={["Address", "#Balance (BTC)", "#Transactions"]} rows={rows} />
            </Card>
          )}
        </Cards>
      </>
    );
  });
  return { title: "Wallet", body };
}
