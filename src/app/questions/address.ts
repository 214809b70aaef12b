import { parseAddress } from "../../bitcoin/address.ts";
import { locateNode } from "../../node/config/locate.ts";
import type { AddressContext } from "../../queries/addresses/context.ts";
import { type AddressHistory, type PageQuery, readHistory } from "../../queries/addresses/history.ts";
import { LOCAL_LIMITS } from "../../queries/addresses/limits.ts";
import { noIndexError } from "../../queries/index/reader.ts";
import { parseMoment } from "../../queries/moments.ts";
import { type AddressTotals, lookUpAddresses } from "../../queries/addresses/totals.ts";
import { type AddressTransactions, readTransactions } from "../../queries/addresses/transactions.ts";
import { readWallet, type Wallet } from "../../queries/addresses/wallet.ts";
import type { Source } from "../../queries/addresses/wallet_sources.ts";
import { AddressWorker } from "../../queries/addresses/worker.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import type { JobContext } from "../context.ts";
import type {
  HISTORY_OPTIONS,
  TOTALS_OPTIONS,
  TRANSACTIONS_OPTIONS,
  WALLET_OPTIONS,
} from "../options/address_options.ts";
import type { Values } from "../../base/options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { nodeSettingsOf } from "../settings/node_settings.ts";
import { findPlaces, storageSettingsOf } from "../settings/places.ts";

async function ask<T>(
  options: Values<typeof TOTALS_OPTIONS> & Partial<Values<typeof TRANSACTIONS_OPTIONS>>,
  context: JobContext,
  question: (context: AddressContext, query: PageQuery) => Promise<T | undefined>,
): Promise<T> {
  const { limit, cursor } = options, at = options.at === undefined ? undefined : parseMoment(String(options.at));
  const places = await findPlaces(storageSettingsOf(options)), { network } = places;
  await using store = openStoreReader(places.target, network.id);
  await using worker = new AddressWorker();
  const answer = await question({
    ...context,
    reader: store.index,
    network,
    worker,
    limits: LOCAL_LIMITS,
    locateNode: () => locateNode(nodeSettingsOf(options as Values<typeof TRANSACTIONS_OPTIONS>, network), network),
  }, { at, limit, cursor }).catch((error) => {
    if (error instanceof NotPublishedError) noteOtherResults(places, context.reporter);
    throw error;
  });
  if (answer !== undefined) return answer;
  noteOtherResults(places, context.reporter);
  throw at === undefined
    ? noIndexError(store.index.description)
    : new NotPublishedError("index", "index --full --history");
}

export function addressWith(
  options: Values<typeof TOTALS_OPTIONS>,
  context: JobContext,
  address: string,
): Promise<AddressTotals> {
  return ask(
    options,
    context,
    async ({ reader, network }, { at }) =>
      (await lookUpAddresses(reader, [parseAddress(address, network).text], at))?.totals[0],
  );
}

export function historyWith(
  options: Values<typeof HISTORY_OPTIONS>,
  context: JobContext,
  address: string,
): Promise<AddressHistory> {
  return ask(
    options,
    context,
    async ({ reader, network }, query) => await readHistory(reader, parseAddress(address, network).text, query),
  );
}

export function transactionsWith(
  options: Values<typeof TRANSACTIONS_OPTIONS>,
  context: JobContext,
  address: string,
): Promise<AddressTransactions> {
  return ask(
    options,
    context,
    async (asked, query) => await readTransactions(asked, parseAddress(address, asked.network), query),
  );
}

export function walletWith(
  options: Values<typeof WALLET_OPTIONS>,
  context: JobContext,
  sources: readonly Source[],
): Promise<Wallet> {
  const { gapLimit, history } = options;
  return ask(options, context, (asked, query) => readWallet(asked, sources, { ...query, gapLimit, history }));
}
