/** Lists every question. To add one, write its file, list it here, and name its function in app/library.ts. */
import { ADDRESS_HISTORY } from "./addresses/history.ts";
import { ADDRESS } from "./addresses/lookups.ts";
import { RANKS } from "./coins/ranks.ts";
import { RICH_LIST_SNAPSHOT } from "./coins/snapshot.ts";
import { NODE } from "./nodes/node.ts";
import { NODES } from "./nodes/roster.ts";
import type { Question } from "./question.ts";
import { SERIES_LIST } from "./series/list.ts";
import { SERIES } from "./series/series.ts";
import { STATS } from "./stats.ts";
import { WALLET } from "./wallets/balance.ts";
import { ADDRESS_COINS, WALLET_COINS } from "./wallets/coins.ts";
import { ADDRESS_TRANSACTIONS, WALLET_TRANSACTIONS } from "./wallets/transactions.ts";

/** These questions are about several addresses or a wallet, which a request gives in its body. */
export const WALLET_QUESTIONS: readonly Question[] = [WALLET, WALLET_TRANSACTIONS, WALLET_COINS];

/** A route's variable part may hold a slash, so a longer path comes before a shorter one that starts the same. */
export const QUESTIONS: readonly Question[] = [
  ADDRESS_HISTORY,
  ADDRESS_TRANSACTIONS,
  ADDRESS_COINS,
  ADDRESS,
  ...WALLET_QUESTIONS,
  NODES,
  NODE,
  RANKS,
  RICH_LIST_SNAPSHOT,
  SERIES_LIST,
  SERIES,
  STATS,
];
