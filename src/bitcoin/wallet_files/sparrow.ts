/** Reads Sparrow's wallet file in JSON. Its "Output Descriptor" export is ordinary text. */
import { descriptorOf, scriptNamed } from "./descriptor_text.ts";
import { FileProblem } from "./entry.ts";
import { countField, type Fields, type JsonFormat, listField, objectField, optional, textField } from "./json.ts";

/** These comments are removed by name, because a field of one line joins each to the descriptor after it. */
export const SPARROW_HEADINGS = /# (?:Receive and change|Receive|Change) descriptor(?: \([\w ]{1,20}\))?:/g;

function thresholdOf(file: Fields): number | undefined {
  const policyType = textField(file, "policyType");
  if (/^SINGLE(_HD)?$/.test(policyType)) return undefined;
  if (!/^MULTI(_HD)?$/.test(policyType)) {
    throw new FileProblem("is a kind of wallet, such as silent payments, whose addresses no public key gives");
  }
  const script = textField(objectField(file.defaultPolicy, "miniscript"), "script");
  return Number(/multi\((\d+)/.exec(script)?.[1]);
}

/** The file lists only the addresses that have a label or a payment. Sparrow looks a gap limit beyond them. */
function addressCountOf(file: Fields): number {
  const chains = optional(listField, file, "purposeNodes") ?? [];
  let count = 0;
  for (const node of chains.flatMap((chain) => optional(listField, chain, "children") ?? [])) {
    const index = /^m\/[01]\/(\d{1,10})$/.exec(textField(node, "derivationPath"))?.[1];
    if (index === undefined) throw new FileProblem("has an address outside the receive and change chains");
    count = Math.max(count, Number(index) + 1);
  }
  return count + (optional(countField, file, "gapLimit") ?? 0);
}

export const SPARROW: JsonFormat = {
  marks: ["keystores"],
  ignored: ["defaultPolicy", "detachedLabels"],
  hasHistory: true,
  read(file) {
    const threshold = thresholdOf(file);
    const keystores = listField(file, "keystores");
    if (keystores.some((keystore) => optional(textField, keystore, "source") === "SW_PAYMENT_CODE")) {
      throw new FileProblem("is a payment code's wallet, whose addresses no public key gives");
    }
    const keys = keystores.map((keystore) => textField(keystore, "extendedPublicKey"));
    const text = descriptorOf(scriptNamed(textField(file, "scriptType")), threshold, keys);
    return [{ text, addressCount: addressCountOf(file) }];
  },
};
