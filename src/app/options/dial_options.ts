/** These options say how peers are dialled and spoken to, for `crawl` and `probe` alike. */
import { splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import { parseRange } from "../../bitcoin/p2p/ip_ranges.ts";
import { USER_AGENT_BYTES_MAX } from "../../bitcoin/p2p/version.ts";
import { TRANSPORT_MODES } from "../../census/net/attempts.ts";
import { VERSION } from "../version.ts";
import { choice, inGroup, integer, list, must, text, toggle, withVariables } from "../../base/options.ts";

export const DEADLINE = { min: 1, max: 600_000 };
export const CONNECT_TIMEOUT_MS = 8000;
const SOCKETS = { min: 1, max: 100_000 };
const RANGE = must("an address range such as 192.0.2.0/24", parseRange);
const HOST_PORT = must(
  "HOST:PORT, such as 127.0.0.1:9050",
  (value) => splitHostPort(value)?.port && !/[@/\s]/.test(value),
);

const PROXY_OPTIONS = withVariables("BITCENSUS_CRAWL", {
  tor: list("host:port", "dial onion nodes through this SOCKS5 proxy", { check: HOST_PORT }),
  i2pSam: text("host:port", "dial I2P nodes through this SAM bridge", { check: HOST_PORT }),
  cjdns: toggle("dial CJDNS nodes, by this box's own CJDNS interface"),
  proxy: text("host:port", "send IPv4 and IPv6 dials through this SOCKS5 proxy, and resolve no seed's name", {
    check: HOST_PORT,
  }),
});

export const DIAL_OPTIONS = inGroup("Dial", {
  ...PROXY_OPTIONS,
  ...withVariables("BITCENSUS_CRAWL", {
    transport: choice(TRANSPORT_MODES, "plain v1, BIP324's v2, or v2 for a peer that refuses v1", { fallback: "auto" }),
    torConcurrency: integer("dials in flight through each --tor", { ...SOCKETS, fallback: 128 }),
    torCircuits: integer("how many circuits each Tor builds at once: its MaxClientCircuitsPending", {
      ...SOCKETS,
      fallback: 32,
    }),
    torTimeoutMs: integer("an onion node's deadline to connect, and again to shake hands", {
      ...DEADLINE,
      fallback: 60_000,
    }),
    i2pConcurrency: integer("I2P dials in flight", { ...SOCKETS, fallback: 64 }),
    i2pTimeoutMs: integer("an I2P node's deadline to connect, and again to shake hands", {
      ...DEADLINE,
      fallback: 90_000,
    }),
    cjdnsConcurrency: integer("CJDNS dials in flight", { ...SOCKETS, fallback: 32 }),
    cjdnsTimeoutMs: integer("a CJDNS node's deadline to connect, and again to shake hands", {
      ...DEADLINE,
      fallback: 20_000,
    }),
    only: list("cidr", "dial no IP address outside these ranges; a private range is dialled only if named here", {
      check: RANGE,
    }),
    exclude: list("cidr", "never dial these ranges", { check: RANGE }),
    concurrency: integer("IPv4 and IPv6 dials in flight", {
      fallback: 512,
      min: 1,
      max: 1_000_000,
      variables: ["CRAWL_CONCURRENCY"],
    }),
    connectTimeoutMs: integer(
      `deadline to connect (default: ${CONNECT_TIMEOUT_MS}, and less for an address that has never answered)`,
      { ...DEADLINE, variables: ["CRAWL_TIMEOUT_MS"] },
    ),
    handshakeTimeoutMs: integer("deadline for the handshake, once connected (default: --connect-timeout-ms)", DEADLINE),
    retryDelayMs: integer("pause before another dial to a peer that hung up, or after an outage", {
      ...DEADLINE,
      fallback: 5000,
    }),
    userAgent: text("text", "the user agent to announce", {
      fallback: `/bitcensus:${VERSION}/` as string,
      check: must("1 to 256 bytes", (value) => value && new TextEncoder().encode(value).length <= USER_AGENT_BYTES_MAX),
    }),
    protocolVersion: integer("the protocol version to announce", { fallback: 70016 }),
    services: text("n|0xHEX", "the service bits to announce", {
      fallback: "0",
      check: must("a 64-bit number", (value) => /^(\d+|0x[\da-f]+)$/i.test(value) && BigInt(value) < 2n ** 64n),
    }),
  }),
});
