import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import { unescape } from "node:querystring";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import {
  type ClickHouseTarget,
  type PostgresTarget,
  siblingPath,
  SSL_MODES,
  type StoreTarget,
} from "../store/target.ts";
import { choice, completeOptions, integer, must, text, type Values, withVariables } from "./options.ts";

export const STORE_OPTIONS = withVariables("BITCENSUS", {
  db: text(
    "url",
    "where to publish: sqlite:PATH, postgres://… or clickhouse[s]://… (default: results.sqlite in the data folder)",
    {
      secret: true,
      check: must(
        "sqlite:PATH, postgres://USER@HOST/DATABASE or clickhouse[s]://USER@HOST/DATABASE",
        (value) => /^(sqlite:.|(postgres(ql)?|clickhouses?):\/\/)/.test(value),
      ),
    },
  ),
  dbSchema: text("name", "publish in this schema, beside live tables (SQLite: a file; ClickHouse: a database)", {
    check: must("a name of up to 63 letters, digits, - and _", (value) => /^\w[\w-]{0,62}$/.test(value)),
  }),
  dbHost: text("host", "PostgreSQL's host, or its socket's folder", { variables: ["DB_HOST", "PGHOST"] }),
  dbPort: integer("PostgreSQL's port", { variables: ["DB_PORT", "PGPORT"], min: 1, max: 65535 }),
  dbName: text("name", "PostgreSQL's database", { variables: ["DB_NAME", "PGDATABASE"] }),
  dbUser: text("name", "PostgreSQL's user", { variables: ["DB_USER", "PGUSER"] }),
  dbPassword: text("text", "PostgreSQL's password", { variables: ["DB_PASSWORD", "PGPASSWORD"], secret: true }),
  dbSslMode: choice(SSL_MODES, "TLS to PostgreSQL (default: prefer)", { variables: ["PGSSLMODE"] }),
  dbSslRootCert: text("path", "the CA that signed the database server's certificate", { variables: ["PGSSLROOTCERT"] }),
  clickhousePassword: text("text", "ClickHouse's password", { variables: ["CLICKHOUSE_PASSWORD"], secret: true }),
});

type StoreValues = Values<typeof STORE_OPTIONS>;

/** node-crawler's default database and user. */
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

/** The options that a database URL stands for. */
function optionsInUrl(text: string): Partial<StoreValues> {
  // libpq allows a user with no host, which URL does not.
  const url = URL.parse(text.replace(/@(?=[/?]|$)/, "@-"));
  if (url === null || url.hash !== "" || url.pathname.includes("@")) {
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

function postgresTarget(options: StoreValues): PostgresTarget {
  const { db, dbHost, dbPort, dbName, dbUser, dbPassword, dbSchema, dbSslMode, dbSslRootCert } = options;
  const user = dbUser ?? (db === undefined ? INHERITED_NAME : userInfo().username);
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

/** The PG* variables are another server's, so only the URL speaks. */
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

export function storeTargetOf(options: StoreValues, networkFolder: string): StoreTarget {
  const { db, dbHost, dbPort, dbName, dbUser, dbPassword, dbSchema } = options;
  if (db?.startsWith("postgres")) return postgresTarget({ ...options, ...optionsInUrl(db) });
  if (db?.startsWith("clickhouse")) return clickHouseTarget(options);
  if (db === undefined && (dbHost ?? dbPort ?? dbName ?? dbUser ?? dbPassword) !== undefined) {
    return postgresTarget(options);
  }
  const path = db === undefined ? join(networkFolder, "results.sqlite") : resolve(db.replace(/^sqlite:(\/\/)?/, ""));
  return { engine: "sqlite", path: dbSchema === undefined ? path : siblingPath(path, dbSchema) };
}
