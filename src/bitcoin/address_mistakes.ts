/** Says what is wrong with a mistyped address. The HTML report embeds this file, so it imports no library. */

export const ADDRESS_LENGTH_MAX = 90;
const BASE58_LENGTH_MAX = 35;

function describeMistake(text: string, quote: (text: string) => string): string {
  if (text === "") return "It is empty";
  const prefix = /^(bc|tb|bcrt)1/i.exec(text)?.[0];
  const allowed = prefix === undefined ? /[1-9A-HJ-NP-Za-km-z]/ : /[02-9ac-hj-np-zAC-HJ-NP-Z]/;
  const characters = [...text.slice(0, ADDRESS_LENGTH_MAX + 1)];
  const at = characters.findIndex((character, index) => index >= (prefix?.length ?? 0) && !allowed.test(character));
  if (prefix === undefined && /^[\w]{26,35}$/.test(text) && [text.toLowerCase(), text.toUpperCase()].includes(text)) {
    return "Its letters are all of one case, and in this kind of address their case matters";
  }
  if (at >= 0) {
    const code = characters[at]!.codePointAt(0)!;
    const name = code < 0x7f ? "" : ` (U+${code.toString(16).toUpperCase().padStart(4, "0")})`;
    return `Character ${at + 1}, ${quote(characters[at]!)}${name}, cannot be in it`;
  }
  if (prefix !== undefined && /[a-z]/.test(text) && /[A-Z]/.test(text)) return "It mixes upper and lower case";
  const hasValidLength = prefix === undefined
    ? text.length >= 26 && text.length <= BASE58_LENGTH_MAX
    : [39, 59].includes(text.length - prefix.length);
  if (!hasValidLength) return `It has ${text.length} characters, so some are missing or extra`;
  return "Its checksum does not match. Check it for a typing mistake";
}

/** Explains why the text is not an address on any network. */
export function invalidAddressMessage(text: string, quote: (text: string) => string): string {
  if (/^[\da-f]{64}$/i.test(text)) {
    return "That is not a valid address: 64 hex digits are a transaction, a block or a key";
  }
  // Longer text is not quoted back, because it may be most of a private key.
  const name = text.length <= BASE58_LENGTH_MAX || /^(bc|tb|bcrt)1/i.test(text) ? quote(text) : "That";
  return `${name} is not a valid address. ${describeMistake(text, quote)}`;
}
