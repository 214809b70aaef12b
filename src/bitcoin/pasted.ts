/** Recognises what people paste into an address field. This file imports nothing, because a browser runs it too. */

/** These match whatever may be a key, anywhere in a text. Upper-case Y, Z, U and V mark SLIP-132's multisig keys. */
const PRIVATE_KEYS = /[xyztuvYZUV]prv[\dA-Za-z]{20,}|\b[59cKL](?=\w{0,60}[A-Z])[1-9A-HJ-NP-Za-km-z]{40,60}\b/g;
// V8 runs out of stack on `{90,}` when a match is megabytes long, but not on `*`.
export const EXTENDED_PUBLIC_KEYS = /[xyztuvYZUV]pub[\dA-Za-z]{90}[\dA-Za-z]*/g;

/** Matches a key that has lost its first characters. No address, hash or word is this long and of mixed case. */
const KEY_PARTS = /\b(?=[a-z\d]{0,20}[A-Z])(?=[A-Z\d]{0,20}[a-z])[\dA-Za-z]{40,}/g;

export function withoutKeys(text: string): string {
  return text.replace(PRIVATE_KEYS, "***").replace(EXTENDED_PUBLIC_KEYS, "***").replace(KEY_PARTS, "***");
}

export function withoutInvisibles(text: string): string {
  return text.replace(/[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, "");
}

/** Removes spaces, invisible characters and surrounding quotes, and straightens curly apostrophes. */
export function compact(text: string): string {
  return withoutInvisibles(text).replace(/\s+/g, "").replace(/[‘’]/g, "'").replace(/^["'“]|["'”]$/g, "");
}

const BASE58_DIGIT = "[1-9A-HJ-NP-Za-km-z]";
const WORD_START = "(?<![\\dA-Za-z])";
const WORD_END = "(?![\\dA-Za-z=])";

/** The letters "xprv" occur by chance inside addresses, so they must start a word, or a whole key must follow them. */
const EXTENDED_PRIVATE_KEY = new RegExp(
  `${WORD_START}[xyztuvYZUV]prv\\s*[189A](?:\\s*${BASE58_DIGIT}){19}|[xyztuvYZUV]prv${BASE58_DIGIT}{107}${WORD_END}`,
);
/** A silent payment wallet's scan key and spend key (BIP392) are private. */
const SILENT_PAYMENT_KEY = /\bt?sp(?:scan|spend)1\w{20}/;
/** Matches most of a WIF key on one line, or all of one that is wrapped over lines. */
const WIF_KEYS = new RegExp(
  `${WORD_START}[59cKL](?:${BASE58_DIGIT}{40,60}|(?:(?:\\r?\\n)?${BASE58_DIGIT}){50,51})${WORD_END}`,
  "g",
);
/** A piece of a wrapped public key, or of a transaction in base64, can look like a WIF key. */
const WIF_LOOKALIKES = new RegExp(
  `${WORD_START}[xyztuvYZUV]pub(?:\\s*${BASE58_DIGIT}){107}${WORD_END}|` +
    `(?<![\\dA-Za-z+/])[\\dA-Za-z+/]{80}[\\dA-Za-z+/]*`,
  "g",
);
/** A WIF key has about 20 capitals. Hex has none, and a sentence without its spaces has few. */
const WIF_CAPITALS = /^(?=[^a-z]*[a-z])(?:[^A-Z]*[A-Z]){6}/;

function hasPrivateKey(text: string): boolean {
  if (EXTENDED_PRIVATE_KEY.test(text) || SILENT_PAYMENT_KEY.test(text)) return true;
  const rest = text.replace(WIF_LOOKALIKES, "*");
  return [rest, rest.replace(/[^\S\r\n]+/g, "")].some((each) => {
    for (const [key] of each.matchAll(WIF_KEYS)) if (WIF_CAPITALS.test(key)) return true;
    return false;
  });
}

const PHRASE_WORDS_MIN = 12;
/** Matches a word of a recovery phrase, its number or bullet, or both. */
const PHRASE_PART = /^[-*•#([]?(?:\d{1,2}[-.):\]]{0,2})?((?:\p{L}\p{M}{0,2}){3,8}|\p{Script=Han})?[.\]]?$/u;
/** These common words are in no word list of BIP39, SLIP-39 or Electrum, so they tell a sentence from a phrase. */
const SENTENCE_WORDS = new Set(
  ("the and for are was were with from your our his her its their has had not but who which these than would could " +
    "does did per via sold wallet bitcoin btc coins keys")
    .split(" "),
);

function hasPhrase(text: string): boolean {
  let count = 0;
  // An address written in groups of four can also have 12 words, but none longer than four letters.
  let isGrouped = true;
  for (const [token] of text.matchAll(/[^\s,;|\\"'“”‘’]+/g)) {
    const part = PHRASE_PART.exec(token);
    const word = part?.[1];
    if (part === null || SENTENCE_WORDS.has(word?.toLowerCase() ?? "")) {
      count = 0;
      isGrouped = true;
    } else if (word !== undefined) {
      count++;
      isGrouped &&= /^[a-z]{3,4}$/i.test(word);
    }
    if (count >= PHRASE_WORDS_MIN && !isGrouped) return true;
  }
  return false;
}

/** Detects a private key or a likely recovery phrase anywhere in a text. Such text must not be echoed or sent. */
export function isSecret(text: string): boolean {
  // JSON writes a line break or a slash with a backslash.
  const plain = withoutInvisibles(text).replace(/\\[nrt]/g, "\n").replaceAll("\\/", "/");
  // A heading or a number may touch the word after it, as in "1.legal".
  return hasPrivateKey(plain) || hasPhrase(plain.replace(/[.:=](?=\p{L})/gu, "$& "));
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

/** Text that is copied out of a sentence may bring the brackets around it, and the punctuation after it. */
function withoutPunctuation(text: string): string {
  return compact(text).replace(/^[(<`]|[)>`"'”]?[.,;!?]{0,3}$/g, "");
}

/** Rewrites a node's URL, or Bitnodes' `HOST-PORT`, as `HOST:PORT`, without validating it. */
export function pastedEndpoint(text: string): string {
  const plain = withoutPunctuation(text).replace(/^[a-z]+:\/\/|\/$/gi, "");
  const [, host, port] = /^\[?(.+?)\]?-(\d{1,5})$/.exec(plain) ?? [];
  return host === undefined ? plain : host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Extracts the address from a `bitcoin:` URI, a QR code's text or groups of four, without validating it. */
export function pastedAddress(text: string): string {
  const plain = withoutPunctuation(text);
  const uri = /^bitcoin:(?:\/\/)?([^?]*)/i.exec(plain);
  const address = uri?.[1]?.replace(/\/$/, "") ?? plain;
  return /^(\w{4}-)+\w{1,4}$/.test(address) ? address.replaceAll("-", "") : address;
}

/** Returns true if the text seems meant as an address, though it may be mistyped. */
export function looksLikeAddress(text: string): boolean {
  return /^bitcoin:/i.test(compact(text)) ||
    /^((bc|tb|bcrt)1\w{8,}|(?=.*\d)[123mn]\w{25,}|[\da-f]{64})$/i.test(pastedAddress(text));
}
