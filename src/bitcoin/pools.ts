/** Tells which mining pool claims a block, by a list in the format of mempool's `pools-v2.json`. */
import { Buffer } from "node:buffer";
import * as z from "zod";

const POOLS = z.array(z.object({
  name: z.string().trim().min(1),
  addresses: z.array(z.string().trim()),
  // An empty tag would match every block.
  tags: z.array(z.string().min(1)),
})).min(1);

export class PoolList {
  readonly #names: readonly string[];
  /** These two give the position of the first pool that has an address, or a tag in lower case. */
  readonly #byAddress = new Map<string, number>();
  readonly #byTag = new Map<string, number>();
  readonly #anyTag: RegExp;

  /** Throws unless the text is such a list. */
  constructor(json: string) {
    const { data: pools, error } = POOLS.safeParse(JSON.parse(json));
    if (pools === undefined) {
      const [position, key] = error.issues[0]!.path;
      const problem = position === undefined
        ? "it lists no pools"
        : `pool ${Number(position) + 1} has no valid ${String(key ?? "name")}`;
      throw new Error(`${problem}. It must be like mempool's pools-v2.json, a list of name, addresses and tags`);
    }
    this.#names = pools.map(({ name }) => name);
    for (const [position, { addresses, tags }] of pools.entries()) {
      for (const address of addresses) this.#byAddress.getOrInsert(address, position);
      for (const tag of tags) this.#byTag.getOrInsert(tag.toLowerCase(), position);
    }
    this.#anyTag = new RegExp([...this.#byTag.keys()].map(RegExp.escape).join("|") || "(?!)", "g");
  }

  /** Returns the first pool in the list that has the coinbase's address, or a tag in its script, in any case. */
  poolOf(scriptHex: string, address: string | null): string | undefined {
    const text = Buffer.from(scriptHex, "hex").toString().toLowerCase();
    const anyTag = this.#anyTag;
    let first = (address === null ? undefined : this.#byAddress.get(address)) ?? Infinity;
    for (let found = anyTag.exec(text); found !== null; found = anyTag.exec(text)) {
      first = Math.min(first, this.#byTag.get(found[0])!);
      // Another tag may begin inside this one.
      anyTag.lastIndex = found.index + 1;
    }
    return this.#names[first];
  }
}
