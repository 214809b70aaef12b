import type { Network } from "../../bitcoin/networks.ts";
import type { NodeHints } from "../../node/config/locate.ts";
import type { NODE_OPTIONS } from "../options/common_options.ts";
import type { Values } from "../../base/options.ts";

export interface NodeSettings extends NodeHints {
  /** The node must be on this network. If it is undefined, any network is accepted. */
  readonly namedNetwork: Network | undefined;
}

export function nodeSettingsOf(options: Values<typeof NODE_OPTIONS>, namedNetwork: Network | undefined): NodeSettings {
  return {
    namedNetwork,
    rpcUrl: options.rpcUrl,
    rpcHost: options.rpcHost,
    rpcPort: options.rpcPort,
    rpcUser: options.rpcUser,
    rpcPassword: options.rpcPassword,
    rpcCookie: options.rpcCookie,
    rpcCookieFallback: options.rpcCookieFallback,
    bitcoinDir: options.bitcoinDir,
    bitcoinConf: options.bitcoinConf,
  };
}
