/** Opens the parts of an `enrich` job. */
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { BitcensusError, LockHeldError, messageOf } from "../../base/errors.ts";
import { statIfVisible } from "../../base/files.ts";
import type { Reporter } from "../../base/reporter.ts";
import { ENRICH_STATE, EnrichState } from "../../enrich/enrich_state.ts";
import { withReason } from "../../enrich/job.ts";
import { IpinfoProvider } from "../../enrich/providers/ipinfo.ts";
import { offlineProvider } from "../../enrich/providers/offline.ts";
import type { Provider } from "../../enrich/providers/provider.ts";
import { UsageLimiter } from "../../enrich/providers/usage_limiter.ts";
import type { JobContext } from "../context.ts";
import { recordStore } from "../other_stores.ts";
import type { EnrichSetup } from "../settings/enrich_settings.ts";
import { findStorageLocation } from "../find_network.ts";
import { openStore, type Store } from "../stores.ts";
import { openRequiredGeo } from "./geo.ts";

/**
 * The state is in the data folder itself, because a token's allowance covers all networks. A container's user may have
 * no home folder, and then gets a temporary one.
 */
export function openEnrichState({ storage, stateMayBeTemporary }: EnrichSetup, reporter: Reporter): EnrichState {
  let folder: string | undefined;
  try {
    folder = storage.dataFolder;
    return new EnrichState(folder);
  } catch (error) {
    const used = folder !== undefined && statIfVisible(join(folder, `${ENRICH_STATE.job}.sqlite`)) !== undefined;
    if (error instanceof LockHeldError || used || !stateMayBeTemporary) throw error;
    const temporary = join(tmpdir(), `bitcensus-${Deno.uid()}`);
    reporter.note(`Keeping the rate and unsaved answers in ${temporary}, which may not last. ${messageOf(error)}`);
    Deno.mkdirSync(temporary, { recursive: true, mode: 0o700 });
    if (Deno.lstatSync(temporary).uid !== Deno.uid()) throw error;
    return new EnrichState(temporary);
  }
}

export async function openProvider(
  { provider, geoFiles }: EnrichSetup,
  state: EnrichState,
  { signal, reporter, clock }: JobContext & { readonly clock: Clock },
): Promise<Provider> {
  if (provider.name === "offline") return offlineProvider(await openRequiredGeo(geoFiles(), { signal, reporter }));
  const { name, token, limits } = provider;
  if (token === undefined) {
    throw withReason(
      "auth",
      new BitcensusError(`${name} needs a token. Set IPINFO_API_TOKEN, or use --provider offline`),
    );
  }
  return new IpinfoProvider({ ...provider, token }, new UsageLimiter(state, name, limits, clock), clock);
}

export async function openEnrichStore({ inheritedStore, storeIsUrl, storage, dryRun }: EnrichSetup): Promise<Store> {
  if (inheritedStore !== undefined) return openStore(inheritedStore);
  if (storeIsUrl && storage.store.engine !== "default") return openStore(storage.store);
  const location = await findStorageLocation(storage);
  if (!dryRun) recordStore(location, "enrich");
  return openStore(location.target);
}
