import { readAddressFile } from "../../app/address_file.ts";
import { ADDRESS_OPTIONS } from "../../app/options/address_options.ts";
import type { Values } from "../../base/options.ts";
import { addressWith, historyWith, transactionsWith, walletWith } from "../../app/questions/address.ts";
import { UsageError } from "../../base/errors.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import type { Page } from "../../queries/addresses/history.ts";
import type { AsOf } from "../../queries/addresses/totals.ts";
import { usedChainWords, type Wallet } from "../../queries/addresses/wallet.ts";
import type { Source } from "../../queries/addresses/wallet_sources.ts";
import { refuseYearOrHeight } from "../../queries/moments.ts";
import { type Command, type CommandContext, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { defaultFormat, type OutputFormat, rowsText } from "../table_output.ts";

/** No usual address is this short, so such words are the groups of one that was pasted without quotes. */
const GROUP_LENGTH_MAX = 8;

function sourcesOf(operands: readonly string[]): Source[] {
  if (isSecret(operands.join(" "))) throw new UsageError(SECRET_REFUSAL);
  if (operands.length === 0) return [];
  if (operands.length === 1 || operands.every(({ length }) => length <= GROUP_LENGTH_MAX)) {
    return [{ text: operands.join(" ") }];
  }
  return operands.map((text, index) => ({ text, place: `Argument ${index + 1}` }));
}

function walletRows({ items, chains }: Wallet, format: OutputFormat): object[] {
  return items.map((item) => {
    const { address, balance_sat, received_sat, sent_sat, tx_count, first_time, last_time, index } = item;
    const { script_type = null, role = null } = chains[item.chain ?? -1] ?? {};
    return {
      address,
      ...chains.length > 0 && { script_type, role, index },
      balance_sat,
      received_sat,
      sent_sat,
      tx_count,
      first_time,
      last_time,
      ...format === "csv" && { at_height: item.at_height },
    };
  });
}

/** What a table or a CSV file has no place for goes to stderr. */
function printPage(
  { printLine, reporter }: CommandContext,
  format: "table" | "csv",
  { items, next_cursor }: Page<object>,
  { at_height, at_time }: AsOf,
): undefined {
  if (items.length > 0) printLine(rowsText(items, format));
  const block = `block ${at_height}${at_time === null ? "" : ` of ${at_time}`}`;
  reporter.note(
    items.length > 0 ? `Confirmed transactions through ${block}` : `No confirmed transaction through ${block}`,
  );
  if (next_cursor !== null) reporter.note(`There are older ones. For those, add --cursor ${next_cursor}`);
}

async function showWallet(
  options: Values<typeof ADDRESS_OPTIONS>,
  context: CommandContext,
  sources: readonly Source[],
): Promise<object | undefined> {
  if (options.transactions) throw new UsageError("--transactions takes one address. For several, use --history");
  const [wallet, format] = [await walletWith(options, context, sources), options.format ?? defaultFormat()];
  for (const warning of wallet.warnings) context.reporter.note(warning);
  if (format === "json") return wallet;
  printPage(context, format, wallet.history ?? { items: walletRows(wallet, format), next_cursor: null }, wallet);
  const used = usedChainWords(wallet.chains);
  const sum = `Balance: ${wallet.balance_sat.toLocaleString("en")} sat. Used addresses: ${wallet.used_addresses}` +
    (used && ` (${used})`);
  if (format === "table") context.printLine(sum);
  else context.reporter.note(sum);
}

export const addressCommand: Command<typeof ADDRESS_OPTIONS> = {
  usage: "address [address...]",
  help:
    "show the totals, history or transactions of an address, or the balance of several or of a wallet's key or descriptor",
  options: ADDRESS_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context, _first, operands) {
    const { history, transactions, file, limit, cursor } = options;
    if ((limit ?? cursor) !== undefined && !history && !transactions) {
      throw new UsageError("--limit and --cursor go with --history or --transactions");
    }
    if (history && transactions) throw new UsageError("Give --history or --transactions, not both");
    refuseYearOrHeight(options.at);
    const sources = [...sourcesOf(operands), ...file.flatMap(readAddressFile)];
    const address = sources.length === 1 && file.length === 0 ? sources[0]!.text : undefined;
    if (address === undefined || isWallet(address)) return await showWallet(options, context, sources);
    if (!history && !transactions) {
      const [totals, format = "json"] = [await addressWith(options, context, address), options.format];
      if (format === "json") return totals;
      const lines = Object.entries(totals).map(([figure, value]) => ({ figure, value }));
      return void context.printLine(rowsText(format === "csv" ? [totals] : lines, format));
    }
    const page = await (transactions ? transactionsWith : historyWith)(options, context, address);
    const format = options.format ?? defaultFormat();
    return format === "json" ? page : printPage(context, format, page, page);
  },
};
