/** Reads Specter Desktop's wallet file, which its backup also holds, and its export for other wallets. */
import type { Entry } from "./entry.ts";
import { countField, type Fields, type JsonFormat, optional, textField } from "./json.ts";

function entryOf(file: Fields, descriptorField: string, indexField: string): Entry {
  const lastIndex = optional(countField, file, indexField);
  return { text: textField(file, descriptorField), addressCount: lastIndex === undefined ? undefined : lastIndex + 1 };
}

export const SPECTER: JsonFormat = {
  marks: ["recv_descriptor", "descriptor"],
  ignored: ["address", "change_address", "original", "pending_psbts"],
  read(file) {
    const receive = entryOf(file, "recv_descriptor" in file ? "recv_descriptor" : "descriptor", "address_index");
    // The file states only the latest receive address.
    const firstAddress = receive.addressCount === 1 ? optional(textField, file, "address") : undefined;
    const change = "change_descriptor" in file ? [entryOf(file, "change_descriptor", "change_index")] : [];
    return [{ ...receive, firstAddress }, ...change];
  },
};
