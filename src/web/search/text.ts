/** Tells what kind of text was typed in the search box. The HTML report embeds this file, so it imports no library. */
import { isSecret, isWallet } from "../../bitcoin/pasted.ts";

const SHOWN = { length: 256, words: 6 };
/** Matches a short word, a Bitcoin address, or a node's address. */
const PLAIN_WORD =
  /^(.{1,20}|\W?((bc|tb|bcrt)1\w{8,90}|[123mn]\w{25,34})\W{0,4}|(?=.*[.:])[\da-fTZ.:+[\]-]+|\w+\.(onion|b32\.i2p)\S{0,7})$/i;

/** Reads `800000`, `800,000`, `#800000` or `block 800000`. */
export function heightIn(text: string): number | undefined {
  const [, digits] = /^(?:(?:block|height) ?:? ?)?#?(\d{1,9}|\d{1,3}(?:,\d{3}){1,2})\.?$/i.exec(text.trim()) ?? [];
  return digits === undefined ? undefined : Number(digits.replaceAll(",", ""));
}

/** A page gives rejected text back in its field only if it cannot be part of a key or of a recovery phrase. */
export function mayBeShown(text: string): boolean {
  if (text.length > SHOWN.length || isSecret(text) || isWallet(text)) return false;
  const words = text.split(/[\s,;]+/).filter(Boolean);
  return words.length <= SHOWN.words && words.every((word) => PLAIN_WORD.test(word));
}
