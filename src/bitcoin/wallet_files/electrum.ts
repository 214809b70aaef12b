/** Reads Electrum's wallet file, as written since version 2.7. Coldcard and Sparrow export this format too. */
import { checkKeyCount, descriptorOf, scriptOfKey } from "./descriptor_text.ts";
import { type Entry, FileProblem } from "./entry.ts";
import {
  type Fields,
  isFields,
  isSecretField,
  type JsonFormat,
  listField,
  objectField,
  optional,
  textField,
} from "./json.ts";

/** A cosigner's field is named `x1/` in older files, and `x1` in newer ones. */
const COSIGNER_FIELD = /^x\d{1,2}\/?$/;
const WALLET_FIELD = /^(wallet_type|addresses|keystore)$/;

/** Splits a JSON pointer (RFC 6901) into its steps. */
function stepsOf(patch: unknown): string[] {
  const steps = textField(patch, "path").split("/", 20).slice(1);
  return steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

export function addsSecret(patch: unknown): boolean {
  if (!isFields(patch) || typeof patch.path !== "string" || !patch.value) return false;
  const steps = stepsOf(patch);
  return steps[0] !== "labels" && typeof patch.value === "string" && steps.some(isSecretField);
}

function applyPatch(file: Fields, patch: unknown): void {
  const steps = stepsOf(patch);
  const [field] = steps;
  if (field !== undefined && !WALLET_FIELD.test(field) && !COSIGNER_FIELD.test(field)) return;
  const { op, value } = patch as Fields;
  const last = steps.pop();
  let parent: unknown = file;
  for (const step of steps) parent = isFields(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
  const isField = last !== undefined && last !== "__proto__";
  if (Array.isArray(parent) && op === "add" && (last === "-" || last === String(parent.length))) parent.push(value);
  else if (isFields(parent) && isField && (op === "add" || op === "replace")) parent[last] = value;
  else if (isFields(parent) && isField && op === "remove") delete parent[last];
  else {throw new FileProblem(
      "ends in a change that cannot be applied. Give the copy from Electrum's File > Save backup",
    );}
}

/** Since version 4.5, Electrum appends each change to the file as a JSON patch (RFC 6902). */
export function applyPatches(file: Fields, patches: readonly unknown[]): void {
  for (const patch of patches) applyPatch(file, patch);
}

function importedAddresses(file: Fields): Entry[] {
  const addresses = Array.isArray(file.addresses) ? file.addresses : Object.keys(objectField(file, "addresses"));
  return addresses.map((address) => ({ text: textField({ addresses: address }, "addresses") }));
}

function keyOf(keystore: unknown): string {
  if (optional(textField, keystore, "type") === "old") {
    throw new FileProblem("is a wallet from before Electrum 2.0, which no descriptor describes. Give its addresses");
  }
  return textField(keystore, "xpub");
}

/** The first letter of the keys gives the script type, and an xpub means a script without SegWit. */
function walletDescriptor(file: Fields, walletType: string): string {
  if (walletType === "standard") {
    const key = keyOf(objectField(file, "keystore"));
    return descriptorOf(scriptOfKey(key) ?? "p2pkh", undefined, [key]);
  }
  // A wallet with two-factor authentication shares its coins with a cosigning service.
  const [, threshold, total] = /^(\d{1,2})of(\d{1,2})$/.exec(walletType === "2fa" ? "2of3" : walletType) ?? [];
  if (threshold === undefined) throw new FileProblem("is a kind of Electrum wallet that is not known");
  const keys = Object.keys(file).filter((name) => COSIGNER_FIELD.test(name))
    .sort((a, b) => parseInt(a.slice(1)) - parseInt(b.slice(1))).map((name) => keyOf(file[name]));
  checkKeyCount(keys, Number(total));
  const scripts = new Set(keys.map((key) => scriptOfKey(key) ?? "p2sh"));
  if (scripts.size > 1) throw new FileProblem("has keys whose first letters ask for different script types");
  const [script = "p2sh"] = scripts;
  return descriptorOf(script, Number(threshold), keys);
}

export const ELECTRUM: JsonFormat = {
  marks: ["wallet_type", "seed_version"],
  // Coldcard's plugin keeps the device's master key in `ckcc_xpub`, to recognise the device by.
  ignored: ["ckcc_xpub", "notes_text", "qt-console-history", "invoices", "payment_requests", "contacts"],
  hasHistory: true,
  read(file) {
    if ("accounts" in file && !("addresses" in file)) {
      throw new FileProblem("is from before Electrum 2.7. Open it in a newer Electrum, which converts it");
    }
    const walletType = textField(file, "wallet_type");
    if (walletType === "imported") return importedAddresses(file);
    const text = walletDescriptor(file, walletType);
    const addresses = optional(objectField, file, "addresses");
    const receive = optional(listField, addresses, "receiving") ?? [];
    const change = optional(listField, addresses, "change") ?? [];
    const firstAddress = optional(textField, { receiving: receive[0] }, "receiving");
    return [{ text, firstAddress, addressCount: Math.max(receive.length, change.length) }];
  },
};
