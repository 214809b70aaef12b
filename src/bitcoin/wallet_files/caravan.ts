/** Reads Caravan's wallet configuration, which Unchained and Sparrow write too. */
import { checkKeyCount, descriptorOf, scriptNamed } from "./descriptor_text.ts";
import { countField, type JsonFormat, listField, optional, textField } from "./json.ts";

export const CARAVAN: JsonFormat = {
  marks: ["extendedPublicKeys"],
  ignored: ["client"],
  read(file) {
    const keys = listField(file, "extendedPublicKeys").map((signer) => textField(signer, "xpub"));
    checkKeyCount(keys, countField(file.quorum, "totalSigners"));
    const script = scriptNamed(textField(file, "addressType"));
    const text = descriptorOf(script, countField(file.quorum, "requiredSigners"), keys);
    // The wallet's first addresses are at this index, however many before it are unused.
    const start = optional(countField, file, "startingAddressIndex");
    return [{ text, addressCount: start ? start + 1 : undefined }];
  },
};
