import { withTimeout } from "../base/abort.ts";
import { DAY_MS } from "../base/days.ts";
import { messageOf } from "../base/errors.ts";
import { checkMayWrite, freeBytes } from "../base/files.ts";
import { silentReporter } from "../base/reporter.ts";
import { gigabytes, grouped } from "../base/text.ts";
import { formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { hasCjdnsInterface } from "../census/net/dialer.ts";
import { type ProxyAddress, ProxySocket } from "../census/net/proxy_socket.ts";
import { greetSam } from "../census/net/sam.ts";
import { greetSocks } from "../census/net/socks.ts";
import { findGeoFiles, type GeoFiles, openGeoFile } from "../geo/geo.ts";
import { checkLocksWork } from "../state/disk_probe.ts";
import { fail, type Finding, ok, runCheck, warn } from "./finding.ts";

const GEO_AGE_DAYS_MAX = 45;
const PROXY_TIMEOUT_MS = 5000;
/** The store, the state file and the runtime need this many file descriptors besides the sockets. */
const SPARE_DESCRIPTORS = 100;

/** Checks that the folder is writable and has enough free space. `need` estimates what a job will put there. */
export function checkFolder(
  folder: string,
  { minFreeBytes, need, holdsState }: {
    minFreeBytes: number;
    holdsState?: true;
    need?: { what: string; bytes: number };
  },
): Promise<Finding[]> {
  return runCheck("disk", () => {
    checkMayWrite(folder);
    if (holdsState) checkLocksWork(folder);
    const free = freeBytes(folder);
    const needText = need ? `; ${need.what} needs about ${gigabytes(need.bytes)}` : "";
    const detail = `${folder} has ${gigabytes(free)} free${needText}`;
    const remedy = `Make room, or name another disk: the jobs leave ${gigabytes(minFreeBytes)} free (--min-free)`;
    if (free < minFreeBytes) return [fail("disk", detail, remedy)];
    return [free - minFreeBytes < (need?.bytes ?? 0) ? warn("disk", detail, remedy) : ok("disk", detail)];
  });
}

/** Checks the hard limit, because Deno raises its soft limit to that. */
export function checkDescriptors(sockets: number): Finding {
  const { stdout } = new Deno.Command("/bin/sh", { args: ["-c", "ulimit -Hn"] }).outputSync();
  const limit = Number(new TextDecoder().decode(stdout)) || Infinity;
  const needed = sockets + SPARE_DESCRIPTORS;
  const detail = `the limit is ${grouped(limit)}, and the crawl may use ${grouped(needed)}`;
  if (limit >= needed) return ok("descriptors", detail);
  return warn("descriptors", detail, `Raise it, as with LimitNOFILE=${needed} in the unit, or the crawl slows down`);
}

export async function checkGeo(files: GeoFiles, nowMs: number, signal: AbortSignal): Promise<Finding[]> {
  const remedy = "Run: bitcensus geo update";
  const findings: Finding[] = [];
  const found = findGeoFiles(files, { ...silentReporter, note: (text) => findings.push(warn("geo", text, remedy)) });
  if (found.size === 0) {
    return [...findings, warn("geo", "there is no database, so countries and ASNs stay empty", remedy)];
  }
  for (const [path, format] of found) {
    const days = Math.floor((nowMs - Deno.statSync(path).mtime!.getTime()) / DAY_MS);
    const detail = `${path} was written ${days} days ago`;
    findings.push(
      await openGeoFile(path, format, signal).then(
        () => days > GEO_AGE_DAYS_MAX ? warn("geo", detail, remedy) : ok("geo", detail),
        (error) => fail("geo", messageOf(error), `Remove it, then ${remedy.toLowerCase()}`),
      ),
    );
  }
  return findings;
}

/** Runs the proxy's handshake only. No peer is dialled. */
export async function checkProxy(flag: string, address: ProxyAddress, signal: AbortSignal): Promise<Finding> {
  const isSam = flag === "--i2p-sam";
  const greet = isSam ? greetSam : greetSocks;
  const protocol = isSam ? "SAM" : "SOCKS5";
  const name = `${flag} ${formatEndpoint(address)}`;
  try {
    using _socket = await withTimeout(PROXY_TIMEOUT_MS, signal, (limited) => ProxySocket.open(address, limited, greet));
    return ok("proxy", `${name} speaks ${protocol}`);
  } catch (error) {
    return fail(
      "proxy",
      `${name}: ${messageOf((error as Error).cause ?? error)}`,
      `Start it, and check its ${protocol} port`,
    );
  }
}

export function checkCjdns(): Finding {
  return hasCjdnsInterface()
    ? ok("cjdns", "this box has a CJDNS address")
    : fail("cjdns", "no interface has an address in fc00::/8", "Start cjdroute, or leave out --cjdns");
}

export function checkIpv6(): Finding {
  return Deno.networkInterfaces().some(({ address }) => /^[23]\w{3}:/.test(address))
    ? ok("ipv6", "this box has a global IPv6 address")
    : warn(
      "ipv6",
      "this box has no global IPv6 address, so a census leaves IPv6 nodes out, and says so",
      "To count them, give the box IPv6, or crawl through a --proxy that has it",
    );
}
