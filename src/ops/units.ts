/** Generates the systemd unit. The copy in `systemd/` is written from here. */
import envExample from "./bitcensus.env.example" with { type: "text" };
import { usualWalletPaths } from "./wallets.ts";

export const SERVICE_ENV_FILE = "/etc/bitcensus/bitcensus.env";
/** `StateDirectory=bitcensus` gives a system unit this folder. */
export const SERVICE_DATA_DIR = "/var/lib/bitcensus";

export interface UnitSettings {
  readonly user: string;
  readonly executable: string;
  readonly bitcoinDir: string;
  readonly bitcoinConf?: string;
  /** These wallet paths are hidden from every job, besides the usual ones in `bitcoinDir`. */
  readonly wallets?: readonly string[];
}

export const DEFAULT_UNIT_SETTINGS: UnitSettings = {
  user: "bitcoin",
  executable: "/usr/local/bin/bitcensus",
  bitcoinDir: "/var/lib/bitcoind",
};

const SANDBOX = `# No MemoryDenyWriteExecute: the runtime compiles code as it runs.
ProtectSystem=strict
PrivateTmp=yes
PrivateDevices=yes
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service @pkey
# The crawler and the server confine themselves further with these.
SystemCallFilter=landlock_create_ruleset landlock_add_rule landlock_restrict_self
SystemCallErrorNumber=EPERM
UMask=0027`;

/** The `-` lets the unit start when the path does not exist. */
function inaccessiblePathLine(path: string): string {
  const word = `-${path.replaceAll("%", "%%")}`;
  return `InaccessiblePaths=${/[\s"'\\]/.test(word) ? JSON.stringify(word) : word}`;
}

function serviceUnit({ user, executable, bitcoinDir, bitcoinConf, wallets = [] }: UnitSettings): string {
  const variables = [
    `BITCENSUS_BITCOIN_DIR=${bitcoinDir}`,
    ...bitcoinConf ? [`BITCENSUS_BITCOIN_CONF=${bitcoinConf}`] : [],
  ];
  const hidden = new Set([...usualWalletPaths(bitcoinDir), ...wallets].map(inaccessiblePathLine));
  return `[Unit]
Description=bitcensus: the node census, the address index and their site
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=${executable} run
User=${user}
Environment=${variables.join(" ")}
EnvironmentFile=-${SERVICE_ENV_FILE}
StateDirectory=bitcensus
CacheDirectory=bitcensus
LimitNOFILE=65536
Restart=always
RestartSec=10
# Bad usage does not mend itself.
RestartPreventExitStatus=2
# The parent stops its jobs at their checkpoints, and starts one again if the kernel kills it for memory.
KillMode=mixed
OOMPolicy=continue

# The cookie and the blocks may be in a home folder.
ProtectHome=read-only
${[...hidden].join("\n")}
${SANDBOX}

[Install]
WantedBy=multi-user.target
`;
}

/** Returns each file's text by its name. */
export function unitFiles(settings: UnitSettings): Map<string, string> {
  return new Map([["bitcensus.service", serviceUnit(settings)], ["bitcensus.env.example", envExample]]);
}
