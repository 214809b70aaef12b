/**
 * A wallet's page posts the wallet back for its next page or file. The wallet is encrypted for that, so that the server
 * keeps none, and a page that is saved or cached holds no key or descriptor.
 */
import { UsageError } from "../../base/errors.ts";
import { concat } from "../../bitcoin/bytes.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";

const NONCE_BYTES = 12;
const CIPHER = "AES-GCM";

export class WalletSeal {
  readonly #key = crypto.subtle.generateKey({ name: CIPHER, length: 256 }, false, ["encrypt", "decrypt"]);

  async seal(sources: readonly Source[]): Promise<string> {
    const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const plain = new TextEncoder().encode(JSON.stringify(sources));
    const sealed = await crypto.subtle.encrypt({ name: CIPHER, iv }, await this.#key, plain);
    return concat([iv, new Uint8Array(sealed)]).toBase64({ alphabet: "base64url", omitPadding: true });
  }

  async open(text: string): Promise<Source[]> {
    try {
      const bytes = Uint8Array.fromBase64(text, { alphabet: "base64url" });
      const cipher = { name: CIPHER, iv: bytes.subarray(0, NONCE_BYTES) };
      const plain = await crypto.subtle.decrypt(cipher, await this.#key, bytes.subarray(NONCE_BYTES));
      return JSON.parse(new TextDecoder().decode(plain));
    } catch {
      throw new UsageError("The server has restarted since it drew that page. Give the wallet again");
    }
  }
}
