/** Reads Coldcard's exports. BlueWallet, Passport, Keystone, Caravan and Sparrow write its multisig setup too. */
import type { Line } from "../../base/text.ts";
import { checkKeyCount, descriptorOf, scriptNamed, type ScriptType } from "./descriptor_text.ts";
import { COSIGNER_ALONE, type Entry, FileProblem } from "./entry.ts";
import { type JsonFormat, optional, textField } from "./json.ts";

const ACCOUNTS: Readonly<Record<string, ScriptType>> = {
  bip44: "p2pkh",
  bip49: "p2sh-p2wpkh",
  bip84: "p2wpkh",
  bip86: "p2tr",
};
const COSIGNER_FIELDS = ["bip45", "bip48_1", "bip48_2", "bip48_3", "p2sh", "p2wsh", "p2sh_p2wsh", "p2wsh_p2sh"];

function accountEntry(account: unknown, script: ScriptType): Entry {
  if (scriptNamed(optional(textField, account, "name") ?? script) !== script) {
    throw new FileProblem("has an account whose script type is not the usual one for its path");
  }
  const text = optional(textField, account, "desc") ?? descriptorOf(script, undefined, [textField(account, "xpub")]);
  return { text, firstAddress: optional(textField, account, "first") };
}

/** Every generic export also has the master key and keys for multisig, whether or not any wallet uses them. */
export const COLDCARD: JsonFormat = {
  marks: [...Object.keys(ACCOUNTS), ...COSIGNER_FIELDS],
  ignored: ["_pub", ...COSIGNER_FIELDS],
  read(file) {
    const accounts = Object.entries(ACCOUNTS).filter(([name]) => name in file);
    if (accounts.length === 0) throw new FileProblem(COSIGNER_ALONE);
    // Only here does this field hold the master key, so it cannot be ignored by its name.
    delete file.xpub;
    return accounts.map(([name, script]) => accountEntry(file[name], script));
  },
};

export const COLDCARD_FOR_WASABI: JsonFormat = {
  marks: ["ColdCardFirmwareVersion"],
  ignored: [],
  read: (file) => [{ text: descriptorOf("p2wpkh", undefined, [textField(file, "ExtPubKey")]) }],
};

/** Coldcard's text for Bitcoin Core ends in the first three receive addresses of its descriptor, after their paths. */
export const SAMPLE_ADDRESSES = /^m\/84['h]\/[01]['h]\/\d{1,10}['h]\/0\/([012]) => (\w{1,90})$/gm;

export function isMultisigSetup(lines: readonly Line[]): boolean {
  return lines.some(({ text }) => /^policy\s*:/i.test(text));
}

/** Coldcard leaves out the format of a P2SH wallet. On a path for SegWit, the line is more likely to have been lost. */
function scriptOfSetup(format: string | undefined, lines: readonly Line[]): ScriptType {
  if (format !== undefined) return scriptNamed(format);
  if (lines.some(({ text }) => /^derivation\s*:\s*m\/48\D.*\/[12]\D$/i.test(text))) {
    throw new FileProblem('has a path for SegWit but no "Format" line, so its script type is unclear. Add that line');
  }
  return "p2sh";
}

export function readMultisigSetup(lines: readonly Line[]): Entry[] {
  const settings = new Map<string, string>();
  const keys: string[] = [];
  for (const { number, text } of lines) {
    const colon = text.indexOf(":");
    const name = text.slice(0, Math.max(colon, 0)).trim().toLowerCase();
    const value = text.slice(colon + 1).trim();
    if (/^[\da-f]{8}$/.test(name) || /^\wpub\w+$/.test(text)) keys.push(value);
    else if (settings.has(name)) throw new FileProblem("repeats a setting. Give one wallet's setup at a time", number);
    else if (["name", "policy", "format"].includes(name)) settings.set(name, value);
    else if (name !== "derivation" || !/^[\d/m'hp’]*$/i.test(value)) {
      throw new FileProblem("is not part of a multisig setup", number);
    }
  }
  const [, threshold, total] = /^(\d{1,2})\D{1,10}(\d{1,2})$/.exec(settings.get("policy") ?? "") ?? [];
  if (threshold === undefined) throw new FileProblem('has no policy such as "2 of 3"');
  checkKeyCount(keys, Number(total));
  return [{ text: descriptorOf(scriptOfSetup(settings.get("format"), lines), Number(threshold), keys) }];
}
