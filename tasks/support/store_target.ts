import { completeOptions } from "../../src/base/options.ts";
import { STORE_OPTIONS } from "../../src/app/options/store_options.ts";
import { storeChoiceOf, storeTargetIn } from "../../src/app/settings/store_choice.ts";
import type { StoreTarget } from "../../src/store/target.ts";

/** The store that `--db` names. */
export function targetOf(db: string): StoreTarget {
  return storeTargetIn("", storeChoiceOf(completeOptions(STORE_OPTIONS, { db })));
}
