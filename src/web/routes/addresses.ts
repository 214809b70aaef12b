/** The routes about one address. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import { type Address, parseAddress } from "../../bitcoin/address.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { isSecret, isWallet } from "../../bitcoin/pasted.ts";
import { readHistory } from "../../queries/addresses/history.ts";
import { SERVER_LIMITS } from "../../queries/addresses/limits.ts";
import type { AddressTotals } from "../../queries/addresses/totals.ts";
import { readTransactions } from "../../queries/addresses/transactions.ts";
import { type Moment, parseMoment } from "../../queries/moments.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import { AT, CURSOR, integer, PAGING, type Values } from "../parameters.ts";
import type { Services } from "../services.ts";
import { AS_OF, asOfReply, pageReply, pageShape, TOTALS, totalsReply } from "./address_shapes.ts";
import { declareRoute, type Route, WHOLE } from "./route.ts";

const TRANSACTIONS_PER_PAGE = 25;
/** The released route ignores unknown parameters. These would ask about the past, and must not get today's answer. */
const LOOKS_LIKE_A_MOMENT =
  /^(at|as.?of|on|to|until|before|day|year|(at.?)?(block.?)?(height|date|time|timestamp|block))$/i;
export const MOMENT = { at: AT, height: integer("in place of `at`", { max: 2 ** 31 - 1 }) };
const AMOUNTS = { receivedSat: WHOLE, sentSat: WHOLE };

export function addressInPath(text: string, network: Network): Address {
  if (isWallet(text) && !isSecret(text)) {
    throw new UsageError(
      "A wallet's key or descriptor does not belong in a URL. Send it in the body of POST /v1/addresses",
    );
  }
  return parseAddress(text, network);
}

export function momentOf({ at, height }: Partial<Values<typeof MOMENT>>): Moment | undefined {
  if (height === undefined) return at === undefined ? undefined : parseMoment(at);
  if (at !== undefined) throw new UsageError("Give at or height, not both");
  return { height };
}

export async function lookUp({ lookups }: Services, { text }: Address, at?: Moment): Promise<AddressTotals> {
  const totals = await lookups.totalsOf(text, at);
  if (totals === undefined) throw new NotPublishedError("index", `index --full${at ? " --history" : ""}`);
  return totals;
}

/** The longer paths come first, since the variable part may hold a slash. */
export const ADDRESS_ROUTES: readonly Route[] = [
  declareRoute({
    id: "listAddressHistory",
    path: "/v1/address/{address}/history",
    summary: "An address's change in each block, newest first",
    query: { ...MOMENT, limit: PAGING.limit, cursor: CURSOR },
    cost: "small",
    reply: z.object({ address: z.string(), ...AS_OF, ...pageShape({ ...AMOUNTS, txCount: WHOLE }) }),
    async answer({ subject, query }, { published, network }) {
      const { text } = addressInPath(subject, network);
      const history = await readHistory(published.reader.index, text, { ...query, at: momentOf(query) });
      return { address: text, ...asOfReply(history), ...pageReply(history) };
    },
  }),
  declareRoute({
    id: "listAddressTransactions",
    path: "/v1/address/{address}/transactions",
    summary: "An address's confirmed transactions, newest first. It needs the node",
    query: {
      ...MOMENT,
      // Each transaction may be in a block of its own.
      limit: integer("the most to give", { min: 1, max: SERVER_LIMITS.blocks, fallback: TRANSACTIONS_PER_PAGE }),
      cursor: CURSOR,
    },
    reply: z.object({ address: z.string(), ...AS_OF, ...pageShape({ txid: z.string(), ...AMOUNTS }) }),
    cost: "small",
    isHeavy: true,
    async answer({ subject, query }, { heavy, network }) {
      const address = addressInPath(subject, network);
      const page = await heavy((context) => readTransactions(context, address, { ...query, at: momentOf(query) }));
      return { address: address.text, ...asOfReply(page), ...pageReply(page) };
    },
  }),
  declareRoute({
    id: "getAddress",
    path: "/v1/address/{address}",
    summary: "An address's confirmed totals, now or at a past moment",
    query: MOMENT,
    cost: "lookup",
    ignores: (name) => !LOOKS_LIKE_A_MOMENT.test(name),
    reply: z.object({ ...TOTALS, ...AS_OF }),
    async answer({ subject, query }, services) {
      const totals = await lookUp(services, addressInPath(subject, services.network), momentOf(query));
      return totalsReply(totals, asOfReply(totals));
    },
  }),
];
