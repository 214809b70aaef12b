import { abortable } from "../../base/abort.ts";
import type { Clock } from "../../base/clock.ts";
import type { Gossip } from "../../bitcoin/p2p/addr.ts";
import type { DialPath } from "./dialer.ts";
import type { VisitSettings } from "../settings.ts";
import { Visit } from "./visit.ts";

/**
 * Dials a seed by its name and asks it for addresses, as Core does behind a proxy, so that this machine makes no DNS
 * query. The node that answers is not counted, because its address is never learnt.
 */
export async function askNamedSeed(
  seed: { readonly host: string; readonly port: number },
  { path, settings, clock }: { path: DialPath; settings: VisitSettings; clock: Clock },
  signal: AbortSignal,
): Promise<Gossip[]> {
  const gossip: Gossip[] = [];
  const plan = { path, transport: "v1", connectTimeoutMs: path.connectTimeoutMs, purpose: "harvest" } as const;
  const visit = new Visit({ network: "ipv4", ...seed }, plan, {
    settings,
    clock,
    nowMs: 0,
    completions: 0,
    spareBuffers: [],
    onConnect(): void {},
    isKnown: () => false,
    onHandshake(): void {},
    onAddresses(_visit, entries): void {
      gossip.push(...entries);
    },
    mayWaitForAddresses: () => true,
  });
  const outcome = await abortable(visit.run(), signal).finally(() => visit.stop());
  if (outcome.kind !== "reachable") throw new Error(outcome.reason);
  return gossip;
}
