import { join } from "node:path";
import { locate, type Namespace } from "./namespace.ts";

const [AUTHORITIES, RELAYS] = [3, 2];
const [OR_PORT, DIR_PORT] = [5000, 7000];
export const SOCKS = { plain: "127.0.0.1:9050", extendedErrors: "127.0.0.1:9051" };

const EVERY_TOR = [
  "TestingTorNetwork 1",
  "UseDefaultFallbackDirs 0",
  "Log notice stdout",
  "NumCPUs 1",
  // These want more relays than there are.
  "VanguardsLiteEnabled 0",
  "UseEntryGuards 0",
];

const relay = (n: number) => [
  `Nickname relay${n}`,
  "Address 127.0.0.1",
  `ORPort 127.0.0.1:${OR_PORT + n}`,
  "SocksPort 0",
  "ExitRelay 0",
  "AssumeReachable 1",
  "ServerDNSDetectHijacking 0",
  "ServerDNSResolvConfFile /dev/null",
];

const authority = (n: number) => [
  ...relay(n),
  `DirPort 127.0.0.1:${DIR_PORT + n}`,
  "ContactInfo nobody",
  "AuthoritativeDirectory 1",
  "V3AuthoritativeDirectory 1",
  "TestingDirAuthVoteGuard *",
  "TestingDirAuthVoteHSDir *",
  "TestingV3AuthInitialVotingInterval 10",
  "TestingV3AuthInitialVoteDelay 2",
  "TestingV3AuthInitialDistDelay 2",
  "V3AuthVotingInterval 20",
  "V3AuthVoteDelay 4",
  "V3AuthDistDelay 4",
];

/** The command for one Tor. It reads none of this machine's settings. */
function torCommand(namespace: Namespace, name: string, lines: string[]): string[] {
  const text = [...EVERY_TOR, `DataDirectory ${namespace.folder.at(name)}`, ...lines].join("\n");
  return [locate("tor")!, "--defaults-torrc", "/dev/null", "-f", namespace.folder.write(`${name}.torrc`, text)];
}

/** Makes an authority's keys, and returns the line that has every Tor trust it in place of the public ones. */
async function makeAuthority(namespace: Namespace, n: number): Promise<string> {
  const name = `relay${n}`;
  const keys = join(namespace.folder.at(name), "keys");
  Deno.mkdirSync(keys, { recursive: true, mode: 0o700 });
  const gencert = [locate("tor-gencert")!, "--create-identity-key", "--passphrase-fd", "0"];
  await namespace.run([...gencert, "-a", `127.0.0.1:${DIR_PORT + n}`], { cwd: keys });
  const identity = /^fingerprint (\w+)/m.exec(Deno.readTextFileSync(join(keys, "authority_certificate")))![1];
  // Tor wants some authority named, even to print its own key.
  const standIn = `DirAuthority 127.0.0.1:${DIR_PORT} ${"0".repeat(40)}`;
  await namespace.run([...torCommand(namespace, name, [...relay(n), standIn]), "--list-fingerprint"]);
  const fingerprint = Deno.readTextFileSync(join(keys, "..", "fingerprint")).trim().split(" ")[1];
  return `DirAuthority ${name} orport=${OR_PORT + n} v3ident=${identity} 127.0.0.1:${DIR_PORT + n} ${fingerprint}`;
}

/** Starts a private Tor network with a client at `SOCKS`, and an onion service for each local port. */
export async function startTorNetwork(namespace: Namespace, onionPort: number, ports: number[]): Promise<string[]> {
  const trusted: string[] = [];
  for (let n = 0; n < AUTHORITIES; n++) trusted.push(await makeAuthority(namespace, n));
  const start = (name: string, lines: string[]) =>
    namespace.start(name, torCommand(namespace, name, [...trusted, ...lines]));
  for (let n = 0; n < AUTHORITIES + RELAYS; n++) start(`relay${n}`, n < AUTHORITIES ? authority(n) : relay(n));

  // A Tor that first sees a list with relays missing is slow to build circuits.
  await namespace.until("a consensus of every relay", () => {
    try {
      const consensus = Deno.readTextFileSync(namespace.folder.at("relay0/cached-consensus"));
      return consensus.match(/^s .*HSDir Running/gm)?.length === AUTHORITIES + RELAYS;
    } catch { /* There is none yet. */ }
  });
  const folders = ports.map((port) => namespace.folder.at(`onion${port}`));
  start("service", [
    "SocksPort 0",
    ...ports.flatMap((
      port,
      n,
    ) => [`HiddenServiceDir ${folders[n]}`, `HiddenServicePort ${onionPort} 127.0.0.1:${port}`]),
  ]);
  start("client", [`SocksPort ${SOCKS.plain}`, `SocksPort ${SOCKS.extendedErrors} ExtendedErrors`]);
  for (const name of ["service", "client"]) {
    await namespace.until(`Tor's ${name}`, () => namespace.output(name).includes("Bootstrapped 100%"));
  }
  return folders.map((folder) => Deno.readTextFileSync(join(folder, "hostname")).trim());
}
