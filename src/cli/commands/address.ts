import { readAddressFile } from "../../app/address_file.ts";
import { UsageError } from "../../base/errors.ts";
import { list, toggle } from "../../base/options.ts";
import { isSecret, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import { isWalletText } from "../../bitcoin/wallet_files/sources.ts";
import { ADDRESS_HISTORY } from "../../queries/addresses/history.ts";
import { ADDRESS } from "../../queries/addresses/lookups.ts";
import { WALLET } from "../../queries/wallets/balance.ts";
import { ADDRESS_COINS, WALLET_COINS } from "../../queries/wallets/coins.ts";
import { sourcesInField } from "../../queries/wallets/sources.ts";
import { ADDRESS_TRANSACTIONS, WALLET_TRANSACTIONS } from "../../queries/wallets/transactions.ts";
import type { Command } from "../command.ts";
import { questionCommand } from "../questions.ts";

/** No usual address is this short, so such words are the groups of one that was pasted without quotes. */
const GROUP_LENGTH_MAX = 8;

function textsOf(operands: readonly string[]): readonly string[] {
  if (isSecret(operands.join(" "))) throw new UsageError(SECRET_REFUSAL);
  const isGrouped = operands.length > 1 && operands.every(({ length }) => length <= GROUP_LENGTH_MAX);
  return isGrouped ? [operands.join(" ")] : operands;
}

/** Each list has a question for one address, and one for several or a wallet. */
const LISTS = {
  totals: [ADDRESS, WALLET],
  history: [ADDRESS_HISTORY, WALLET],
  transactions: [ADDRESS_TRANSACTIONS, WALLET_TRANSACTIONS],
  coins: [ADDRESS_COINS, WALLET_COINS],
} as const;

export const addressCommand: Command = questionCommand([...new Set(Object.values(LISTS).flat())], {
  help: "show the balance, history, transactions or coins of an address, of several, or of a wallet",
  options: {
    file: list("path", "read a wallet's exported file, or a list of addresses, descriptors or keys"),
    transactions: toggle("list each transaction with its fee, from the node's blocks"),
    coins: toggle("list the unspent outputs, from the node's blocks"),
    history: WALLET.input.history,
    gapLimit: WALLET.input.gapLimit,
  },
  choose(options, operands) {
    const { file } = options;
    const [name = "totals", other] = (["history", "transactions", "coins"] as const).filter((each) => options[each]);
    if (other !== undefined) throw new UsageError(`Give --${name} or --${other}, not both`);
    const [ofAddress, ofWallet] = LISTS[name];
    const texts = textsOf(operands);
    const isAlone = texts.length === 1 && file.length === 0;
    if (isAlone && !isWalletText(texts[0]!)) return { question: ofAddress, subject: texts[0] };
    const given = texts.flatMap((text, index) => sourcesInField(text, isAlone ? undefined : `Argument ${index + 1}`));
    return { question: ofWallet, subject: [...given, ...file.flatMap(readAddressFile)] };
  },
});
