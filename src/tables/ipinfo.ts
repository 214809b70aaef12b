import { declareTable, type RowOf } from "../store/declaration.ts";

const TEXT = { type: "text" } as const;
const CREATION_TIME = { type: "time", default: "now", clickhouse: "DateTime" } as const;

export const IPINFO = declareTable({
  name: "ipinfo",
  about: "A row for each IP address that was looked up. Unknown text is empty, not null.",
  publication: "insert only",
  key: ["ip"],
  version: "updated_at",
  sqliteOptions: "STRICT, WITHOUT ROWID",
  columns: {
    ip: { type: "text", bytewise: true },
    hostname: TEXT,
    city: TEXT,
    region: TEXT,
    country: TEXT,
    loc: { type: "text", about: "latitude and longitude" },
    org: TEXT,
    postal: TEXT,
    timezone: TEXT,
    asn: { type: "text", about: "such as `AS15169`" },
    company: TEXT,
    carrier: TEXT,
    is_bogon: { type: "boolean", default: false },
    is_mobile: { type: "boolean", default: false },
    abuse_email: TEXT,
    abuse_phone: TEXT,
    error: TEXT,
    attempts: { type: "int", default: 1, clickhouse: "UInt8" },
    success: { type: "boolean", default: true, about: "if it is false, `error` says why" },
    created_at: CREATION_TIME,
    updated_at: CREATION_TIME,
  },
});

export const IPINFO_OFFLINE = declareTable({
  ...IPINFO,
  name: "ipinfo_offline",
  about: "The same as `ipinfo`, from the offline databases.",
});

/** A row to insert. It leaves out the columns that keep their defaults. */
export type IpRow = Omit<RowOf<typeof IPINFO>, "attempts" | "created_at" | "updated_at">;
