/** Lists every question. To add one, write its file, list it here, and name its function in app/library.ts. */
import { ADDRESS_HISTORY } from "./addresses/history.ts";
import { ADDRESS } from "./addresses/lookups.ts";
import { ADDRESS_TRANSACTIONS } from "./addresses/transactions.ts";
import { WALLET } from "./addresses/wallet.ts";
import { RANKS } from "./coins/ranks.ts";
import { RICH_LIST_SNAPSHOT } from "./coins/snapshot.ts";
import { NODE } from "./nodes/node.ts";
import { NODES } from "./nodes/roster.ts";
import type { Question } from "./question.ts";
import { SERIES_LIST } from "./series/list.ts";
import { SERIES } from "./series/series.ts";
import { STATS } from "./stats.ts";

/** A route's variable part may hold a slash, so a longer path comes before a shorter one that starts the same. */
export const QUESTIONS: readonly Question[] = [
  ADDRESS_HISTORY,
  ADDRESS_TRANSACTIONS,
  ADDRESS,
  WALLET,
  NODES,
  NODE,
  RANKS,
  RICH_LIST_SNAPSHOT,
  SERIES_LIST,
  SERIES,
  STATS,
];
