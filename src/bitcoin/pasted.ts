/** What people paste where an address is asked for. It imports nothing, because the report file runs it too. */

/** Each kind of key, wherever it stands in a text. Upper-case Y, Z, U and V are SLIP-132's multisig keys. */
const PRIVATE_KEYS = /[xyztuvYZUV]prv[\dA-Za-z]{20,}|\b[59cKL](?=\w{0,60}[A-Z])[1-9A-HJ-NP-Za-km-z]{40,60}\b/g;
export const EXTENDED_PUBLIC_KEYS = /[xyztuvYZUV]pub[\dA-Za-z]{90,}/g;

/** A key that has lost its first characters is still one. No address, hash or word is this long and of mixed case. */
const KEY_PARTS = /\b(?=[a-z\d]{0,20}[A-Z])(?=[A-Z\d]{0,20}[a-z])[\dA-Za-z]{40,}/g;

export function withoutKeys(text: string): string {
  return text.replace(PRIVATE_KEYS, "***").replace(EXTENDED_PUBLIC_KEYS, "***").replace(KEY_PARTS, "***");
}

/** Without spaces, invisible characters and surrounding quotes, and with plain apostrophes. */
export function compact(text: string): string {
  return text.replace(/[\s\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, "").replace(/[‘’]/g, "'")
    .replace(/^["'“]|["'”]$/g, "");
}

/** The text must be neither repeated nor sent anywhere. It has a private key, or looks like a recovery phrase. */
export function isSecret(text: string): boolean {
  const words = text.split(/[\s,.\d]+/).filter(Boolean);
  // An address in groups of four has as many words, but none longer than that.
  const isPhrase = words.length >= 12 && words.every((word) => /^\p{L}{3,8}$/u.test(word)) &&
    words.some(({ length }) => length > 4);
  return isPhrase || [text, compact(text)].some((each) => each.search(PRIVATE_KEYS) >= 0);
}

export const SECRET_REFUSAL =
  "That looks like a private key or a recovery phrase, and was not used. Give an address, or the wallet's public key or descriptor";

/** A descriptor or an extended public key. It gives away all of a wallet's addresses, so it belongs in no URL or log. */
export function isWallet(text: string): boolean {
  const plain = compact(text);
  return /^[a-z_]{2,13}\(|^\[[\da-f]{8}[/\]]/i.test(plain) || plain.search(EXTENDED_PUBLIC_KEYS) >= 0;
}

/** The address in a `bitcoin:` URI, a QR code's text or groups of four. It is not checked. */
export function pastedAddress(text: string): string {
  const plain = compact(text), uri = /^bitcoin:(?:\/\/)?([^?]*)/i.exec(plain);
  const address = uri?.[1]?.replace(/\/$/, "") ?? plain;
  return /^(\w{4}-)+\w{1,4}$/.test(address) ? address.replaceAll("-", "") : address;
}

/** It is meant as an address, though it may be mistyped. */
export function looksLikeAddress(text: string): boolean {
  return /^bitcoin:/i.test(compact(text)) ||
    /^((bc|tb|bcrt)1\w{8,}|(?=.*\d)[123mn]\w{25,}|[\da-f]{64})$/i.test(pastedAddress(text));
}
