import { extname } from "node:path";
import { readText } from "../base/text.ts";
import { formatEndpoint } from "../bitcoin/p2p/endpoint.ts";

const CERTIFICATE_BYTES_MAX = 4_000_000;

export interface SqliteTarget {
  readonly engine: "sqlite";
  readonly path: string;
}

export const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
export type SslMode = typeof SSL_MODES[number];

export interface PostgresTarget {
  readonly engine: "postgres";
  /** This is a host name, an IP address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  readonly password: string | undefined;
  readonly schema: string | undefined;
  readonly sslMode: SslMode;
  readonly sslRootCert: string | undefined;
}

export interface ClickHouseTarget {
  readonly engine: "clickhouse";
  readonly host: string;
  readonly port: number;
  readonly secure: boolean;
  readonly database: string;
  readonly user: string;
  readonly password: string | undefined;
  readonly sslRootCert: string | undefined;
}

export type StoreTarget = SqliteTarget | PostgresTarget | ClickHouseTarget;

export function clickHouseOrigin(target: ClickHouseTarget): string {
  return `${target.secure ? "https" : "http"}://${formatEndpoint(target)}`;
}

export function readRootCertificate(path: string): string {
  return readText(path, "CA certificate", CERTIFICATE_BYTES_MAX);
}

/** Names a store in messages. The text never includes the password. */
export function describeTarget(target: StoreTarget): string {
  if (target.engine === "sqlite") return `sqlite:${target.path}`;
  const place = formatEndpoint({ host: target.host.replaceAll("/", "%2F"), port: target.port });
  if (target.engine === "clickhouse") {
    return `clickhouse${target.secure ? "s" : ""}://${target.user}@${place}/${target.database}`;
  }
  const schema = target.schema === undefined ? "" : ` (schema ${target.schema})`;
  return `postgres://${target.user}@${place}/${target.database}${schema}`;
}

/** `results.sqlite` and `index` give `results.index.sqlite`. */
export function siblingPath(path: string, infix: string): string {
  const extension = extname(path);
  return `${path.slice(0, path.length - extension.length)}.${infix}${extension}`;
}
