import { NETWORK_NAMES } from "../../bitcoin/networks.ts";
import { choice, inGroup, integer, list, megabytes, must, text, toggle, withVariables } from "../../base/options.ts";

export const DATA_OPTIONS = inGroup(
  "Data",
  withVariables("BITCENSUS", {
    dataDir: text(
      "path",
      "folder for state and results (default: systemd's STATE_DIRECTORY, else ~/.local/state/bitcensus)",
    ),
  }),
);

export const NETWORK_OPTIONS = inGroup(
  "Network",
  withVariables("BITCENSUS", {
    network: choice(NETWORK_NAMES, "the network (default: the node's, or mainnet if there is none)"),
    signetChallenge: text("hex", "the challenge script of a custom signet", {
      check: must("a script in hex", (value) => /^([\da-f]{2}){1,10000}$/i.test(value)),
    }),
  }),
);

export const NODE_OPTIONS = inGroup(
  "Node",
  withVariables("BITCENSUS", {
    rpcUrl: text("url", "the node's RPC address, which may hold USER:PASSWORD@", {
      variables: ["RPC_URL"],
      secret: true,
    }),
    rpcHost: text("host", "the node's host, when there is no --rpc-url", { variables: ["RPC_HOST"] }),
    rpcPort: integer("the node's RPC port, when there is no --rpc-url", {
      variables: ["RPC_PORT"],
      min: 1,
      max: 65535,
    }),
    rpcUser: text("name", "the RPC user", { variables: ["OBWEB_RPC_USER", "RPC_USER"] }),
    rpcPassword: text("text", "the RPC password", { variables: ["OBWEB_RPC_PASSWORD", "RPC_PASS"], secret: true }),
    rpcCookie: text("path", "the node's cookie file"),
    rpcCookieFallback: toggle("where a local node refuses the RPC user, use its cookie (on for openbitcoin's login)"),
    bitcoinDir: text("path", "the node's data folder (default: ~/.bitcoin)"),
    bitcoinConf: text("path", "the node's settings (default: bitcoin.conf in its data folder)"),
  }),
);

export const GEO_OPTIONS = inGroup(
  "Geo",
  withVariables("BITCENSUS", {
    geoDir: text("path", "folder of .mmdb and .csv geo databases (default: geo in the data folder)"),
    geoCsv: list("path", "a DB-IP country, ASN or city CSV file", { variables: ["GEO_CSV"] }),
    geoMmdb: list("path", "an MMDB file of any vendor", { variables: ["GEO_MMDB"] }),
  }),
);

export const POOLS_OPTIONS = withVariables("BITCENSUS", {
  poolsFile: text("path", "the mining pools' tags and addresses, in the format of mempool's pools-v2.json"),
});

export const WORKERS_MAX = 64;

export const WORK_OPTIONS = inGroup(
  "Work",
  withVariables("BITCENSUS", {
    memory: megabytes("memory for summing addresses", { fallback: 1024, min: 1 }),
    workDir: text("path", "where to put bucket files (default: the data folder)"),
    minFree: megabytes("stop rather than leave less disk than this free", { fallback: 2048, min: 0 }),
  }),
);

export const SNAPSHOT_OPTIONS = inGroup("Snapshot", {
  snapshot: text("path", "read this dumptxoutset file, which is never removed"),
  txoutsetHash: text("hex", "the file's txoutset_hash, as dumptxoutset printed it", {
    check: must("64 hex digits", (value) => /^[\da-f]{64}$/i.test(value)),
  }),
  ...withVariables("BITCENSUS", {
    bitcoinCli: text(
      "command",
      "run the RPC calls that read the whole UTXO set with this command, such as: sudo -n -u bitcoin bitcoin-cli",
    ),
  }),
});
