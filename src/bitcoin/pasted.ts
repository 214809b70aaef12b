/** Recognises what people paste into an address field. This file imports nothing, because a browser runs it too. */

/** These match each kind of key anywhere in a text. Upper-case Y, Z, U and V mark SLIP-132's multisig keys. */
const PRIVATE_KEYS = /[xyztuvYZUV]prv[\dA-Za-z]{20,}|\b[59cKL](?=\w{0,60}[A-Z])[1-9A-HJ-NP-Za-km-z]{40,60}\b/g;
export const EXTENDED_PUBLIC_KEYS = /[xyztuvYZUV]pub[\dA-Za-z]{90,}/g;

/** Matches a key that has lost its first characters. No address, hash or word is this long and of mixed case. */
const KEY_PARTS = /\b(?=[a-z\d]{0,20}[A-Z])(?=[A-Z\d]{0,20}[a-z])[\dA-Za-z]{40,}/g;

export function withoutKeys(text: string): string {
  return text.replace(PRIVATE_KEYS, "***").replace(EXTENDED_PUBLIC_KEYS, "***").replace(KEY_PARTS, "***");
}

/** Removes spaces, invisible characters and surrounding quotes, and straightens curly apostrophes. */
export function compact(text: string): string {
  return text.replace(/[\s\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, "").replace(/[‘’]/g, "'")
    .replace(/^["'“]|["'”]$/g, "");
}

/** Detects a private key or a likely recovery phrase. Such text must be neither echoed nor sent anywhere. */
export function isSecret(text: string): boolean {
  const words = text.split(/[\s,.\d]+/).filter(Boolean);
  // An address written in groups of four can also have 12 words, but none longer than four letters.
  const isPhrase = words.length >= 12 && words.every((word) => /^\p{L}{3,8}$/u.test(word)) &&
    words.some(({ length }) => length > 4);
  return isPhrase || [text, compact(text)].some((each) => each.search(PRIVATE_KEYS) >= 0);
}

export const SECRET_REFUSAL =
  "That looks like a private key or a recovery phrase, and was not used. Give an address, or the wallet's public key or descriptor";

/**
 * Detects a descriptor or extended public key. Either reveals all of a wallet's addresses, so it belongs in no URL or
 * log.
 */
export function isWallet(text: string): boolean {
  const plain = compact(text);
  return /^[a-z_]{2,13}\(|^\[[\da-f]{8}[/\]]/i.test(plain) || plain.search(EXTENDED_PUBLIC_KEYS) >= 0;
}

/** Extracts the address from a `bitcoin:` URI, a QR code's text or groups of four, without validating it. */
export function pastedAddress(text: string): string {
  const plain = compact(text);
  const uri = /^bitcoin:(?:\/\/)?([^?]*)/i.exec(plain);
  const address = uri?.[1]?.replace(/\/$/, "") ?? plain;
  return /^(\w{4}-)+\w{1,4}$/.test(address) ? address.replaceAll("-", "") : address;
}

/** Returns true if the text seems meant as an address, though it may be mistyped. */
export function looksLikeAddress(text: string): boolean {
  return /^bitcoin:/i.test(compact(text)) ||
    /^((bc|tb|bcrt)1\w{8,}|(?=.*\d)[123mn]\w{25,}|[\da-f]{64})$/i.test(pastedAddress(text));
}
