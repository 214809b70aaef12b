/** Finds descriptors in other text, and writes a wallet's descriptor. Nothing here parses one. */
import { FileProblem, TOO_LARGE } from "./entry.ts";

const FUNCTIONS = "sh wsh pk pkh wpkh tr rawtr addr raw combo multi sortedmulti sp".split(" ");
const KNOWN_START = new RegExp(`^(?:${FUNCTIONS.join("|")})\\(`);
/**
 * Matches any word before a bracket, and a known name even if a line break divides it. Otherwise a mistyped or wrapped
 * `wpkh(KEY)` could be taken for `pkh(KEY)`, which is another wallet.
 */
const START = new RegExp(`\\b(?:\\w+|(?:${FUNCTIONS.map((name) => [...name].join("\\s*")).join("|")})\\s*)\\(`, "i");
/** A checksum has eight characters, so the next descriptor may follow it directly. */
const CHECKSUM = /^(?:#(?:(?:\s*\w){8}|\w*)|\s+#(?=[a-z]{0,7}\d)[\da-z]{8}\b)?/;
const DESCRIPTORS_MAX = 100_000;

/** Matches what may be an address or a key, even one that is mistyped, cut short or written in groups of four. */
export const KEY_LIKE = new RegExp(
  [
    /\b(?:bc|tb|bcrt|BC|TB|BCRT)1\w/,
    /[xyztuvYZUV]pub[\dA-Z]\w{3}/,
    /(?<![\dA-Za-z])(?=[A-Za-z]{0,40}\d)[\dA-Za-z]{20}/,
    /\b(?=\w{0,20}\d)[123mn](?=\w{0,20}[a-z][A-Z])\w{7}/,
    /\b(?:bcrt|BCRT|[123mn]\w{3})(?:[ -]\w{4}){6}/,
  ].map(({ source }) => source).join("|"),
);

/** Returns the length of the descriptor at the start of the text, with its checksum. An unclosed one takes it all. */
export function descriptorLength(text: string): number {
  let depth = 0;
  for (let index = 0; index < text.length; index++) {
    if (text[index] === "(") depth++;
    else if (text[index] === ")" && --depth === 0) return index + 1 + CHECKSUM.exec(text.slice(index + 1))![0].length;
  }
  return text.length;
}

/** Divides a text into its descriptors and the gaps around them. There is one more gap than there are descriptors. */
export function splitAtDescriptors(text: string): { descriptors: string[]; gaps: string[] } {
  const descriptors: string[] = [];
  const gaps: string[] = [];
  let gapStart = 0;
  let position = 0;
  for (;;) {
    const offset = text.slice(position).search(START);
    if (offset < 0) return { descriptors, gaps: [...gaps, text.slice(gapStart)] };
    const start = position + offset;
    position = start + descriptorLength(text.slice(start));
    const candidate = text.slice(start, position);
    // Ordinary text has brackets too, as in "wallet(s)".
    if (!KNOWN_START.test(candidate) && !KEY_LIKE.test(candidate.slice(candidate.indexOf("(")))) continue;
    if (descriptors.length === DESCRIPTORS_MAX) throw new FileProblem(TOO_LARGE);
    descriptors.push(candidate);
    gaps.push(text.slice(gapStart, start));
    gapStart = position;
  }
}

/** `@` stands for the keys. `letters` are the first letters of the SLIP-132 keys that ask for the script. */
const SCRIPTS = {
  "p2pkh": { template: "pkh(@)", letters: "" },
  "p2sh-p2wpkh": { template: "sh(wpkh(@))", letters: "yu" },
  "p2wpkh": { template: "wpkh(@)", letters: "zv" },
  "p2tr": { template: "tr(@)", letters: "" },
  "p2sh": { template: "sh(sortedmulti(@))", letters: "" },
  "p2sh-p2wsh": { template: "sh(wsh(sortedmulti(@)))", letters: "YU" },
  "p2wsh": { template: "wsh(sortedmulti(@))", letters: "ZV" },
} as const;
const SCRIPT_TYPES = Object.keys(SCRIPTS) as ScriptType[];
const MULTISIG_KEYS_MAX = 20;

export type ScriptType = keyof typeof SCRIPTS;

/** Wallets differ in a name's case and separator, and in which part of a nested script comes first. */
export function scriptNamed(name: string): ScriptType {
  const usual = name.toLowerCase().replace("_", "-").replace(/^(p2w\w+)-p2sh$/, "p2sh-$1");
  const script = SCRIPT_TYPES.find((each) => each === usual);
  if (script === undefined) {
    throw new FileProblem("names a script type that is not known. Give the wallet's descriptor");
  }
  return script;
}

/** Returns the script that a SLIP-132 key asks for. An xpub or a tpub asks for none. */
export function scriptOfKey(key: string): ScriptType | undefined {
  return SCRIPT_TYPES.find((script) => SCRIPTS[script].letters.includes(key[0] ?? "x"));
}

/** Writes the descriptor of a wallet's receive and change chains. `threshold` is undefined unless it is multisig. */
export function descriptorOf(script: ScriptType, threshold: number | undefined, keys: readonly string[]): string {
  const { template } = SCRIPTS[script];
  if (!keys.every((key) => /^[xyztuvYZUV]pub[\dA-Za-z]{107}$/.test(key))) {
    throw new FileProblem("has a key that is not a whole extended public key");
  }
  if (keys.some((key) => (scriptOfKey(key) ?? script) !== script)) {
    throw new FileProblem("has a key whose first letter asks for another script type. Give the wallet's descriptor");
  }
  const isPossible = template.includes("multi")
    ? threshold !== undefined && threshold >= 1 && threshold <= keys.length && keys.length <= MULTISIG_KEYS_MAX
    : threshold === undefined && keys.length === 1;
  if (!isPossible) throw new FileProblem("has a script type, a threshold and a number of keys that do not go together");
  if (new Set(keys).size < keys.length) throw new FileProblem("has the same key twice");
  const paths = keys.map((key) => `${key}/<0;1>/*`);
  return template.replace("@", (threshold === undefined ? paths : [threshold, ...paths]).join(","));
}

/** A multisig wallet that lacks a key has other addresses, so a file's own count of its keys is checked. */
export function checkKeyCount(keys: readonly string[], stated: number): void {
  if (keys.length !== stated) throw new FileProblem(`has ${keys.length} keys for a wallet of ${stated}`);
}
