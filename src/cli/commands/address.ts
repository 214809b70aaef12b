import { readAddressFile } from "../../app/address_file.ts";
import { UsageError } from "../../base/errors.ts";
import { list, toggle } from "../../base/options.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import { ADDRESS_HISTORY } from "../../queries/addresses/history.ts";
import { ADDRESS } from "../../queries/addresses/lookups.ts";
import { ADDRESS_TRANSACTIONS } from "../../queries/addresses/transactions.ts";
import { WALLET } from "../../queries/addresses/wallet.ts";
import type { Source } from "../../queries/addresses/wallet_sources.ts";
import type { Command } from "../command.ts";
import { questionCommand } from "../questions.ts";

/** No usual address is this short, so such words are the groups of one that was pasted without quotes. */
const GROUP_LENGTH_MAX = 8;

function sourcesOf(operands: readonly string[]): Source[] {
  if (isSecret(operands.join(" "))) throw new UsageError(SECRET_REFUSAL);
  if (operands.length === 0) return [];
  if (operands.length === 1 || operands.every(({ length }) => length <= GROUP_LENGTH_MAX)) {
    return [{ text: operands.join(" ") }];
  }
  return operands.map((text, index) => ({ text, label: `Argument ${index + 1}` }));
}

export const addressCommand: Command = questionCommand([ADDRESS, ADDRESS_HISTORY, ADDRESS_TRANSACTIONS, WALLET], {
  help: "show an address's totals, history or transactions, or the balance of several or of a wallet",
  options: {
    file: list("path", "read addresses, descriptors or keys from this file, one on each line"),
    transactions: toggle("list each transaction, from the node's blocks"),
    history: WALLET.input.history,
    gapLimit: WALLET.input.gapLimit,
  },
  choose({ file, history, transactions }, operands) {
    if (history && transactions) throw new UsageError("Give --history or --transactions, not both");
    const sources = [...sourcesOf(operands), ...file.flatMap(readAddressFile)];
    const address = sources.length === 1 && file.length === 0 ? sources[0]!.text : undefined;
    if (address !== undefined && !isWallet(address)) {
      return { question: transactions ? ADDRESS_TRANSACTIONS : history ? ADDRESS_HISTORY : ADDRESS, subject: address };
    }
    if (transactions) throw new UsageError("--transactions takes one address. For several, use --history");
    return { question: WALLET, subject: sources };
  },
});
