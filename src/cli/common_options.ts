import { hash } from "node:crypto";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { type Network, NETWORK_NAMES, NETWORKS, signetOf } from "../bitcoin/networks.ts";
import type { GeoFiles } from "../geo/geo.ts";
import type { WorkSettings } from "../tally/scratch_tally.ts";
import { choice, integer, list, megabytes, must, text, toggle, type Values, withVariables } from "./options.ts";

export const DATA_OPTIONS = withVariables("BITCENSUS", {
  dataDir: text(
    "path",
    "folder for state and results (default: systemd's STATE_DIRECTORY, else ~/.local/state/bitcensus)",
  ),
});

export const NETWORK_OPTIONS = withVariables("BITCENSUS", {
  network: choice(NETWORK_NAMES, "the network (default: the node's, for a job that needs one, else mainnet)"),
  signetChallenge: text("hex", "the challenge script of a custom signet", {
    check: must("a script in hex", (value) => /^([\da-f]{2}){1,10000}$/i.test(value)),
  }),
});

export const NODE_OPTIONS = withVariables("BITCENSUS", {
  rpcUrl: text("url", "the node's RPC address, which may hold USER:PASSWORD@", {
    variables: ["RPC_URL"],
    secret: true,
  }),
  rpcHost: text("host", "the node's host, when there is no --rpc-url", { variables: ["RPC_HOST"] }),
  rpcPort: integer("the node's RPC port, when there is no --rpc-url", { variables: ["RPC_PORT"], min: 1, max: 65535 }),
  rpcUser: text("name", "the RPC user", { variables: ["OBWEB_RPC_USER", "RPC_USER"] }),
  rpcPassword: text("text", "the RPC password", { variables: ["OBWEB_RPC_PASSWORD", "RPC_PASS"], secret: true }),
  rpcCookie: text("path", "the node's cookie file"),
  bitcoinDir: text("path", "the node's data folder (default: ~/.bitcoin)"),
});

export const GEO_OPTIONS = withVariables("BITCENSUS", {
  geoDir: text("path", "folder of .mmdb and .csv geo databases (default: geo in the data folder)"),
  geoCsv: list("path", "a DB-IP country, ASN or city CSV file", { variables: ["GEO_CSV"] }),
  geoMmdb: list("path", "an MMDB file of any vendor", { variables: ["GEO_MMDB"] }),
});

export const WORK_OPTIONS = withVariables("BITCENSUS", {
  memory: megabytes("memory for summing addresses", { fallback: 1024, min: 1 }),
  workDir: text("path", "where to put bucket files (default: the data folder)"),
  minFree: megabytes("stop rather than leave less disk than this free", { fallback: 2048, min: 0 }),
});

export const SNAPSHOT_OPTIONS = {
  snapshot: text("path", "read this dumptxoutset file, which is never removed"),
  txoutsetHash: text("hex", "the file's txoutset_hash, as dumptxoutset printed it", {
    check: must("64 hex digits", (value) => /^[\da-f]{64}$/i.test(value)),
  }),
  ...withVariables("BITCENSUS", {
    bitcoinCli: text(
      "command",
      "make the calls that read every coin with this, such as: sudo -n -u bitcoin bitcoin-cli",
    ),
  }),
};

export const JSON_OPTION = toggle("print JSON on a terminal too");

export function dataDirOf({ dataDir }: Values<typeof DATA_OPTIONS>): string {
  const named = dataDir ?? Deno.env.get("STATE_DIRECTORY")?.split(":")[0];
  const xdg = Deno.env.get("XDG_STATE_HOME") ?? "";
  return resolve(named || join(isAbsolute(xdg) ? xdg : join(homedir(), ".local", "state"), "bitcensus"));
}

export function networkFolderOf(options: Values<typeof DATA_OPTIONS>, network: Network): string {
  return join(dataDirOf(options), network.id);
}

/** The bucket folder is one job's alone, even where several data folders share a `--work-dir`. */
export function workSettingsOf(
  options: Values<typeof WORK_OPTIONS>,
  networkFolder: string,
  name: string,
): WorkSettings {
  const { workDir, memory, minFree } = options;
  const bucketFolder = workDir === undefined
    ? join(networkFolder, name)
    : resolve(workDir, `bitcensus-${name}-${hash("sha256", networkFolder).slice(0, 12)}`);
  return { bucketFolder, memoryBytes: memory * 1e6, minFreeBytes: minFree * 1e6 };
}

/** Undefined when the options name none. */
export function namedNetwork({ network, signetChallenge }: Values<typeof NETWORK_OPTIONS>): Network | undefined {
  if (signetChallenge === undefined) return network && NETWORKS[network];
  if ((network ?? "signet") !== "signet") throw new UsageError("--signet-challenge goes with --network signet");
  return signetOf(signetChallenge);
}

export function geoFilesOf(options: Values<typeof DATA_OPTIONS & typeof GEO_OPTIONS>): GeoFiles {
  return {
    geoDir: options.geoDir ?? join(dataDirOf(options), "geo"),
    geoCsv: options.geoCsv,
    geoMmdb: options.geoMmdb,
  };
}
