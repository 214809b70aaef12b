import { SSL_MODES } from "../../store/target.ts";
import { DATA_OPTIONS, NETWORK_OPTIONS, NODE_OPTIONS } from "./common_options.ts";
import { choice, inGroup, integer, must, text, withVariables } from "../../base/options.ts";

export const STORE_OPTIONS = inGroup(
  "Store",
  withVariables("BITCENSUS", {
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
    dbSslRootCert: text("path", "the CA that signed the database server's certificate", {
      variables: ["PGSSLROOTCERT"],
    }),
    clickhousePassword: text("text", "ClickHouse's password", { variables: ["CLICKHOUSE_PASSWORD"], secret: true }),
  }),
);

/** A command needs these options in order to find the published tables. The node says which network's they are. */
export const READER_OPTIONS = { ...NETWORK_OPTIONS, ...DATA_OPTIONS, ...STORE_OPTIONS, ...NODE_OPTIONS };
