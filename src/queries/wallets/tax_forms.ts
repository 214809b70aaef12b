/** Lays out transactions as the generic CSV imports of tax services take them: oldest first, in BTC and in UTC. */
import { plainBitcoins } from "../../bitcoin/amounts.ts";
import type { Value } from "../../store/declaration.ts";
import type { TransactionItem } from "./transaction_items.ts";

interface Transactions {
  readonly items: readonly TransactionItem[];
}

/** Both services follow an amount with its currency, and want both cells empty where there is no amount. */
const amountCells = (satoshis: bigint): Value[] => satoshis > 0n ? [plainBitcoins(satoshis), "BTC"] : [null, null];

/** A row must have an amount, so a transaction that leaves the balance as it was has none. */
const rowsOf = ({ items }: Transactions, rowOf: (item: TransactionItem) => Value[]): Value[][] =>
  items.filter(({ net_sat }) => net_sat !== 0n).reverse().map(rowOf);

/** Koinly adds the fee to the amount sent. A fee with no payment must be a withdrawal that is tagged as a cost. */
function koinlyRow({ txid, time, sent_sat, net_sat, fee_sat, coinbase }: TransactionItem): Value[] {
  const isOnlyFee = fee_sat === -net_sat;
  const fee = isOnlyFee ? 0n : fee_sat ?? 0n;
  const isShared = fee_sat === null && sent_sat > 0n;
  return [
    `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`,
    ...amountCells(-net_sat - fee),
    ...amountCells(net_sat),
    ...amountCells(fee),
    coinbase ? "mining" : isOnlyFee ? "cost" : null,
    isOnlyFee ? "Fee of a move inside the wallet" : isShared ? "Net amount of a transaction with others' inputs" : null,
    txid,
  ];
}

/** CoinTracker's amount sent includes the fee. */
function coinTrackerRow({ time, net_sat, fee_sat, coinbase }: TransactionItem): Value[] {
  return [
    `${time.slice(5, 7)}/${time.slice(8, 10)}/${time.slice(0, 4)} ${time.slice(11, 19)}`,
    ...amountCells(net_sat),
    ...amountCells(-net_sat),
    ...amountCells(fee_sat ?? 0n),
    coinbase ? "mined" : null,
  ];
}

const KOINLY_HEAD =
  "Date,Sent Amount,Sent Currency,Received Amount,Received Currency,Fee Amount,Fee Currency,Tag,Description,TxHash";
/** CoinTracker refuses a file that has any other column, so it has no txid. */
const COINTRACKER_HEAD =
  "Date,Received Quantity,Received Currency,Sent Quantity,Sent Currency,Fee Amount,Fee Currency,Tag";

export const TAX_FORMS = {
  koinly: (list: Transactions): Value[][] => [KOINLY_HEAD.split(","), ...rowsOf(list, koinlyRow)],
  cointracker: (list: Transactions): Value[][] => [COINTRACKER_HEAD.split(","), ...rowsOf(list, coinTrackerRow)],
};
