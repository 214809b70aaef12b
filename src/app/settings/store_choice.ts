import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import { unescape } from "node:querystring";
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import {
  type ClickHouseTarget,
  type PostgresTarget,
  siblingPath,
  type SqliteTarget,
  type StoreTarget,
} from "../../store/target.ts";
import { completeOptions, type Values } from "../../base/options.ts";
import { STORE_OPTIONS } from "../options/store_options.ts";

type StoreValues = Values<typeof STORE_OPTIONS>;

/** node-crawler's default database and user both have this name. */
const INHERITED_NAME = "openbitcoin";
const URL_PARAMETERS: ReadonlyMap<string, keyof StoreValues> = new Map([
  ["host", "dbHost"],
  ["port", "dbPort"],
  ["dbname", "dbName"],
  ["user", "dbUser"],
  ["password", "dbPassword"],
  ["sslmode", "dbSslMode"],
  ["sslrootcert", "dbSslRootCert"],
]);

/** A bare # / or ? ends a password early. Its pieces would then be taken for other parts, which messages quote. */
function hasSplitPassword({ hash, pathname, search, searchParams }: URL): boolean {
  const hasStrayParameter = searchParams.keys().some((name) => !URL_PARAMETERS.has(name));
  return hash !== "" || pathname.includes("@") || hasStrayParameter && search.includes("@");
}

/** Turns a database URL into the options that it stands for. */
function optionsInUrl(text: string): Partial<StoreValues> {
  // libpq allows a user with no host, which URL does not.
  const url = URL.parse(text.replace(/@(?=[/?]|$)/, "@-"));
  if (url === null || hasSplitPassword(url)) {
    throw new UsageError("--db must look like ENGINE://USER:PASSWORD@HOST:PORT/DATABASE, with # / ? percent-encoded");
  }
  const parts: Record<string, string> = {
    dbHost: unescape(url.hostname).replace(/^\[|\]$|^-$/g, ""),
    dbPort: url.port,
    dbName: unescape(url.pathname.slice(1)),
    dbUser: unescape(url.username),
    dbPassword: unescape(url.password),
  };
  for (const [name, value] of url.searchParams) {
    const key = URL_PARAMETERS.get(name);
    if (key === undefined) {
      throw new UsageError(`--db has the parameter ${quoted(name)}; it takes ${[...URL_PARAMETERS.keys()].join(", ")}`);
    }
    parts[key] = value;
  }
  const given = Object.entries(parts).filter(([, value]) => value !== "");
  const checked = completeOptions(STORE_OPTIONS, Object.fromEntries(given));
  return Object.fromEntries(given.map(([key]) => [key, checked[key as keyof StoreValues]]));
}

function ownUserName(): string {
  try {
    return userInfo().username;
  } catch (cause) {
    throw new UsageError("This user id has no name to give PostgreSQL. Put a user in --db, or give --db-user", {
      cause,
    });
  }
}

function postgresTarget(options: StoreValues): PostgresTarget {
  const { db, dbHost, dbPort, dbName, dbUser, dbPassword, dbSchema, dbSslMode, dbSslRootCert } = options;
  const user = dbUser ?? (db === undefined ? INHERITED_NAME : ownUserName());
  return {
    engine: "postgres",
    host: dbHost ?? "127.0.0.1",
    port: dbPort ?? 5432,
    database: dbName ?? (db === undefined ? INHERITED_NAME : user),
    user,
    password: dbPassword,
    schema: dbSchema,
    sslMode: dbSslMode ?? "prefer",
    sslRootCert: dbSslRootCert,
  };
}

/** The host, port and login come from the URL alone: the PG* variables describe a PostgreSQL server. */
function clickHouseTarget({ db, dbSchema, dbSslRootCert, clickhousePassword }: StoreValues): ClickHouseTarget {
  const url = optionsInUrl(db!);
  const secure = db!.startsWith("clickhouses");
  if (url.dbSslMode !== undefined) throw new UsageError("ClickHouse takes no sslmode: clickhouses:// means TLS");
  return {
    engine: "clickhouse",
    host: url.dbHost ?? "127.0.0.1",
    port: url.dbPort ?? (secure ? 8443 : 8123),
    secure,
    database: dbSchema ?? url.dbName ?? "default",
    user: url.dbUser ?? "default",
    password: url.dbPassword ?? clickhousePassword,
    sslRootCert: url.dbSslRootCert ?? dbSslRootCert,
  };
}

/** The options either name a store or leave the default one, whose path depends on the network. */
export type StoreChoice = StoreTarget | { readonly engine: "default"; readonly schema: string | undefined };

function sqliteTarget(path: string, schema: string | undefined): SqliteTarget {
  return { engine: "sqlite", path: schema === undefined ? path : siblingPath(path, schema) };
}

export function storeChoiceOf(options: StoreValues): StoreChoice {
  const { db, dbHost, dbPort, dbName, dbUser, dbPassword, dbSchema } = options;
  if (db?.startsWith("postgres")) return postgresTarget({ ...options, ...optionsInUrl(db) });
  if (db?.startsWith("clickhouse")) return clickHouseTarget(options);
  if (db !== undefined) return sqliteTarget(resolve(db.replace(/^sqlite:(\/\/)?/, "")), dbSchema);
  const namesPostgres = (dbHost ?? dbPort ?? dbName ?? dbUser ?? dbPassword) !== undefined;
  return namesPostgres ? postgresTarget(options) : { engine: "default", schema: dbSchema };
}

export function defaultStoreIn(networkFolder: string, schema?: string): SqliteTarget {
  return sqliteTarget(join(networkFolder, "results.sqlite"), schema);
}

export function storeTargetIn(networkFolder: string, choice: StoreChoice): StoreTarget {
  return choice.engine === "default" ? defaultStoreIn(networkFolder, choice.schema) : choice;
}
