import { completeOptions } from "../../src/cli/options.ts";
import { STORE_OPTIONS, storeTargetOf } from "../../src/cli/store_options.ts";
import type { StoreTarget } from "../../src/store/target.ts";

/** The store that `--db` names. */
export function targetOf(db: string): StoreTarget {
  return storeTargetOf(completeOptions(STORE_OPTIONS, { db }), "");
}
