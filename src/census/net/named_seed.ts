import { abortable } from "../../base/abort.ts";
import type { Clock } from "../../base/clock.ts";
import type { Gossip } from "../../bitcoin/p2p/addr.ts";
import type { DialPath } from "./dialer.ts";
import type { VisitSettings } from "../settings.ts";
import { Visit } from "./visit.ts";

/**
 * As Core does behind a proxy: dials a seed by its name and asks it for addresses, so that this box makes no DNS query.
 * The node that answers is not counted, since its address is never learnt.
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
    connected(): void {},
    isKnown: () => false,
    shookHands(): void {},
    heard: (_visit, entries) => void gossip.push(...entries),
    admitLate: () => true,
  });
  const outcome = await abortable(visit.run(), signal).finally(() => visit.stop());
  if (outcome.kind !== "reachable") throw new Error(outcome.reason);
  return gossip;
}
