import { Duplex } from "node:stream";
import postgres from "postgres";
import { NEVER, withTimeout } from "../../base/abort.ts";
import { BitcensusError, codeOf, messageOf, StoreUnavailableError } from "../../base/errors.ts";
import { describeTarget, type PostgresTarget, readRootCertificate } from "../target.ts";

const CONNECT_TIMEOUT_MS = 15_000;
const RECONNECT_SECONDS = 0.2;
const OID = { bigint: 20, json: 114, date: 1082, timestamptz: 1184, jsonb: 3802 };

export type Client = postgres.Sql;

export function quoteIdentifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** An E'…' literal means the same whatever `standard_conforming_strings` is set to. */
export function quoteLiteral(text: string): string {
  return `E'${text.replace(/['\\]/g, "$&$&")}'`;
}

async function openSocket({ host, port }: PostgresTarget): Promise<Duplex> {
  if (host.startsWith("/")) {
    return asDuplex(await Deno.connect({ transport: "unix", path: `${host}/.s.PGSQL.${port}` }));
  }
  const connection = await withTimeout(
    CONNECT_TIMEOUT_MS,
    NEVER,
    (signal) => Deno.connect({ hostname: host, port, signal }),
  );
  connection.setNoDelay(true);
  connection.setKeepAlive(true);
  return asDuplex(connection);
}

function asDuplex({ readable, writable }: Deno.Conn): Duplex {
  return Duplex.fromWeb({ readable, writable } as Parameters<typeof Duplex.fromWeb>[0], { allowHalfOpen: false });
}

/** Implements libpq's SSL modes. As in libpq, naming a CA makes `require` verify the chain. */
function tlsOptions({ host, sslMode, sslRootCert }: PostgresTarget): false | "prefer" | "require" | object {
  if (sslMode === "disable" || host.startsWith("/")) return false;
  if (sslRootCert === undefined && !sslMode.startsWith("verify")) return sslMode === "require" ? "require" : "prefer";
  return {
    ...(sslRootCert === undefined ? {} : { ca: readRootCertificate(sslRootCert) }),
    ...(sslMode === "verify-full" ? {} : { checkServerIdentity: () => undefined }),
  };
}

/** `onSocket` is called with each socket that the client opens. */
export function createClient(
  target: PostgresTarget,
  { connections = 4, onSocket }: { connections?: number; onSocket?: (socket: Duplex) => void } = {},
): Client {
  const asText = (text: string): string => text;
  return postgres({
    host: [target.host] as unknown as string,
    port: target.port,
    database: target.database,
    user: target.user,
    password: target.password,
    ssl: tlsOptions(target),
    async socket() {
      const socket = await openSocket(target);
      onSocket?.(socket);
      return socket;
    },
    max: connections,
    connect_timeout: CONNECT_TIMEOUT_MS / 1000,
    // The jobs pace their own retries. The driver's pause would grow to 20 s, and outlast the outage.
    backoff: () => RECONNECT_SECONDS,
    onnotice() {},
    connection: {
      application_name: "bitcensus",
      TimeZone: "UTC",
      DateStyle: "ISO",
    },
    types: {
      bigint: { to: OID.bigint, from: [OID.bigint], serialize: String, parse: BigInt },
      json: { to: OID.jsonb, from: [OID.json, OID.jsonb], serialize: asText, parse: asText },
      day: { to: OID.date, from: [OID.date], serialize: asText, parse: asText },
      time: {
        to: OID.timestamptz,
        from: [OID.timestamptz],
        serialize: asText,
        parse: (text: string) => new Date(text).toISOString(),
      },
    },
  }) as unknown as Client;
}

const UNREACHABLE_CODES = /^(ECONN|ENOENT|ENOTFOUND|EAI_|EHOST|ENET|EPIPE|ETIMEDOUT|CONNECT|57P|08|53300)/;
/**
 * Matches a deadlock, a lock or statement timeout, an idle or long transaction, lack of memory, and a read-only
 * standby.
 */
const TEMPORARY_CODES = /^(40001|40P01|55P03|57014|25P03|25P04|53200|25006)$/;
const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/^28/, "Check the user and password, and pg_hba.conf"],
  [/^3D000$/, "Create the database, or name another"],
  [/^42501$/, "Grant the right, or have the owner apply the files in schema/postgres"],
  [/^53100$/, "Free disk space on the server, then run the same command"],
  [UNREACHABLE_CODES, "Check that the server is running there, then run the same command"],
  [/CERT|SIGNATURE|ISSUER/, "Name the server's CA with sslrootcert, and a host that its certificate lists"],
];

export function explainPostgresError(target: PostgresTarget, cause: unknown): unknown {
  if (cause instanceof BitcensusError) return cause;
  const code = codeOf(cause) ?? "";
  const [, remedy] = REMEDIES.find(([pattern]) => pattern.test(code)) ?? [];
  const unavailable = UNREACHABLE_CODES.test(code) || TEMPORARY_CODES.test(code) || cause instanceof DOMException;
  const ErrorClass = unavailable ? StoreUnavailableError : BitcensusError;
  return new ErrorClass(
    `Cannot use ${describeTarget(target)}: ${messageOf(cause)}${remedy === undefined ? "" : `. ${remedy}`}`,
    { cause },
  );
}
