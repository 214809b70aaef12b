import { UsageError } from "../../base/errors.ts";
import { splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import { contains, parseRange } from "../../bitcoin/p2p/ip_ranges.ts";
import type { DialPath } from "../../census/net/dialer.ts";
import type { ProxyAddress } from "../../census/net/proxy_socket.ts";
import { CONNECT_TIMEOUT_MS, type DIAL_OPTIONS } from "../options/dial_options.ts";
import type { Values } from "../../base/options.ts";

const CJDNS = parseRange("fc00::/8")!;

type DialValues = Values<typeof DIAL_OPTIONS>;
type PathLimits = Omit<DialPath, "group" | "dialer" | "proxied">;

/** Says how each network is reached. One that is not to be dialled is undefined, or for Tor an empty list. */
export interface DialSettings {
  readonly clearnet: { readonly proxy: ProxyAddress | undefined; readonly limits: PathLimits };
  readonly tor: readonly { readonly proxy: ProxyAddress; readonly limits: PathLimits }[];
  readonly i2p: { readonly proxy: ProxyAddress; readonly limits: PathLimits } | undefined;
  readonly cjdns: { readonly limits: PathLimits } | undefined;
}

/** If CJDNS's range were filtered out, the census would say that CJDNS was dialled and has no nodes. */
function checkCjdnsInRange({ only, exclude }: DialValues): void {
  const [cjdnsAddress, cjdnsPrefixLength] = CJDNS;
  const covers = (text: string): boolean => {
    const range = parseRange(text)!;
    const [, prefixLength] = range;
    return prefixLength <= cjdnsPrefixLength && contains(range, cjdnsAddress);
  };
  const touches = (text: string): boolean => {
    const [address] = parseRange(text)!;
    return covers(text) || contains(CJDNS, address);
  };
  if (!exclude.some(covers) && (only.length === 0 || only.some(touches))) return;
  throw new UsageError(
    "--cjdns dials fc00::/8, which --only or --exclude rules out. To leave out IPv6 alone, --exclude 2000::/3",
  );
}

export function clearnetDeadlinesOf(
  { connectTimeoutMs = CONNECT_TIMEOUT_MS, handshakeTimeoutMs = connectTimeoutMs }: DialValues,
): Pick<DialPath, "connectTimeoutMs" | "handshakeTimeoutMs"> {
  return { connectTimeoutMs, handshakeTimeoutMs };
}

export function dialSettingsOf(options: DialValues): DialSettings {
  const { proxy, i2pSam, cjdns, concurrency } = options;
  const shortensDeadline = options.connectTimeoutMs === undefined && proxy === undefined;
  const address = (hostAndPort: string): ProxyAddress => splitHostPort(hostAndPort) as ProxyAddress;
  const limits = (concurrency: number, timeoutMs: number): PathLimits => (
    { concurrency, connectTimeoutMs: timeoutMs, handshakeTimeoutMs: timeoutMs }
  );
  if (cjdns) checkCjdnsInRange(options);
  return {
    clearnet: {
      proxy: proxy === undefined ? undefined : address(proxy),
      limits: { concurrency, shortensDeadline, ...clearnetDeadlinesOf(options) },
    },
    tor: options.tor.map((tor) => ({
      proxy: address(tor),
      // One circuit is left for a control dial.
      limits: {
        ...limits(options.torConcurrency, options.torTimeoutMs),
        connectsMax: Math.max(1, options.torCircuits - 1),
      },
    })),
    i2p: i2pSam === undefined
      ? undefined
      : { proxy: address(i2pSam), limits: limits(options.i2pConcurrency, options.i2pTimeoutMs) },
    cjdns: cjdns ? { limits: limits(options.cjdnsConcurrency, options.cjdnsTimeoutMs) } : undefined,
  };
}
