/** Generates the systemd units. The copies in `systemd/` are written from here. */
import { join } from "node:path";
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
  /** These wallet paths are hidden from the jobs, besides the usual ones in `bitcoinDir`. */
  readonly wallets?: readonly string[];
}

export const DEFAULT_UNIT_SETTINGS: UnitSettings = {
  user: "bitcoin",
  executable: "/usr/local/bin/bitcensus",
  bitcoinDir: "/var/lib/bitcoind",
};

interface Service {
  readonly name: string;
  readonly description: string;
  readonly command: string;
  readonly usesNode: boolean;
  /** `calendar` becomes the `OnCalendar` of the service's timer. */
  readonly when: { readonly calendar: string } | "always" | "by hand";
  readonly after?: string;
}

const SERVICES: readonly Service[] = [
  {
    name: "crawl",
    description: "node census",
    command: "crawl --recheck",
    usesNode: true,
    when: { calendar: "hourly" },
  },
  {
    name: "geo",
    description: "geo databases",
    command: "geo update",
    usesNode: false,
    when: { calendar: "*-*-05 02:00" },
  },
  {
    name: "index-build",
    description: "address index, full build",
    command: "index --full",
    usesNode: true,
    when: "by hand",
  },
  {
    name: "index",
    description: "address index, following the node",
    command: "index --follow",
    usesNode: true,
    when: "always",
    after: "bitcensus-index-build.service",
  },
  { name: "rich-list", description: "rich list", command: "rich-list", usesNode: true, when: { calendar: "03:00" } },
  {
    name: "enrich",
    description: "IP enrichment",
    command: "enrich --once --log-dir %S/bitcensus/logs",
    usesNode: false,
    when: { calendar: "04:00" },
  },
  { name: "serve", description: "page, API and metrics", command: "serve", usesNode: false, when: "always" },
];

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
SystemCallErrorNumber=EPERM
UMask=0027`;

/** The `-` lets the unit start when the path does not exist. */
function inaccessiblePathLine(path: string): string {
  const word = `-${path.replaceAll("%", "%%")}`;
  return `InaccessiblePaths=${/[\s"'\\]/.test(word) ? JSON.stringify(word) : word}`;
}

function serviceUnit(
  { description, command, usesNode, when, after }: Service,
  { user, executable, bitcoinDir, wallets = [] }: UnitSettings,
): string {
  const lifecycle = when === "always"
    ? "Restart=on-failure\nRestartSec=30\n# Bad usage does not mend itself.\nRestartPreventExitStatus=2"
    : "Type=oneshot\n# Stopped at a checkpoint.\nSuccessExitStatus=143\nNice=10";
  const hidden = usesNode
    ? [...usualWalletPaths(bitcoinDir), ...wallets]
    : [bitcoinDir, ...wallets.filter((path) => !path.startsWith(join(bitcoinDir, "/")))];
  const home = usesNode
    ? "# The cookie and the blocks may be in a home folder.\nProtectHome=read-only"
    : "ProtectHome=yes";
  const access = [home, ...new Set(hidden.map(inaccessiblePathLine))].join("\n");
  return `[Unit]
Description=bitcensus: ${description}
Wants=network-online.target
After=${["network-online.target", ...usesNode ? ["bitcoind.service"] : [], ...after ? [after] : []].join(" ")}

[Service]
ExecStart=${executable} ${command}
User=${user}
EnvironmentFile=${SERVICE_ENV_FILE}
StateDirectory=bitcensus
CacheDirectory=bitcensus
LimitNOFILE=65536
${lifecycle}

${access}
${SANDBOX}
${when === "always" ? "\n[Install]\nWantedBy=multi-user.target\n" : ""}`;
}

function timerUnit(description: string, calendar: string): string {
  return `[Unit]
Description=bitcensus: ${description}, on schedule

[Timer]
OnCalendar=${calendar}
RandomizedDelaySec=10min
Persistent=true

[Install]
WantedBy=timers.target
`;
}

/** Returns each file's text by its name. */
export function unitFiles(settings: UnitSettings): Map<string, string> {
  const example = envExample.replace("@BITCOIN_DIR@", settings.bitcoinDir);
  const conf = settings.bitcoinConf && `BITCENSUS_BITCOIN_CONF=${settings.bitcoinConf}`;
  const files = new Map([
    ["bitcensus.env.example", conf ? example.replace(/^#BITCENSUS_BITCOIN_CONF=.*/m, conf) : example],
  ]);
  for (const service of SERVICES) {
    const { name, description, when } = service;
    files.set(`bitcensus-${name}.service`, serviceUnit(service, settings));
    if (typeof when === "object") files.set(`bitcensus-${name}.timer`, timerUnit(description, when.calendar));
  }
  return files;
}
