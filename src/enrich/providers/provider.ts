import type { IpRow } from "../../tables/ipinfo.ts";

export const PROVIDER_NAMES = ["ipinfo", "ipinfo-lite", "offline"] as const;
export type ProviderName = typeof PROVIDER_NAMES[number];

/** A rejection that may be specific to the address, or may come from a broken service that rejects everything. */
export interface DoubtfulAnswer {
  /** This row is stored if the service proves to work. */
  readonly row: IpRow;
  /** The error's text says that the address is invalid. */
  readonly saysWrongIp: boolean;
}

export interface Answers {
  /**
   * The provider looked up this many addresses, from the first on. Those without a row failed, and can be retried
   * later.
   */
  readonly asked: number;
  readonly rows: readonly IpRow[];
  readonly doubtful?: readonly DoubtfulAnswer[];
  /** The problem explains why some addresses have no row. */
  readonly problem?: string;
  /** The service refused the token, and nothing more can be asked. */
  readonly refused?: boolean;
  /** The service says that the plan's quota is spent. */
  readonly overQuota?: boolean;
}

export interface Provider {
  readonly name: ProviderName;
  /** A paid provider's answers must not be lost or asked for twice. */
  readonly paid: boolean;
  /** Forgets what an earlier run concluded about the service. */
  reset?(): void;
  /** Returns how many addresses the next `lookUp` accepts, which is 0 once the monthly budget is spent. */
  batchSize(): number;
  /** Aborting the signal ends a wait, but lets a request that is in flight finish. */
  lookUp(ips: readonly string[], signal: AbortSignal): Promise<Answers>;
}

export function ipRow(ip: string, fields: Partial<IpRow>): IpRow {
  return {
    ip,
    hostname: fields.hostname ?? "",
    city: fields.city ?? "",
    region: fields.region ?? "",
    country: fields.country ?? "",
    loc: fields.loc ?? "",
    org: fields.org ?? "",
    postal: fields.postal ?? "",
    timezone: fields.timezone ?? "",
    asn: fields.asn ?? "",
    company: fields.company ?? "",
    carrier: fields.carrier ?? "",
    is_bogon: fields.is_bogon ?? false,
    is_mobile: fields.is_mobile ?? false,
    abuse_email: fields.abuse_email ?? "",
    abuse_phone: fields.abuse_phone ?? "",
    error: fields.error ?? "",
    success: fields.error === undefined,
  };
}

/** Formats an operator as ipinfo does: `asn` is like `AS15169`, and `org` is like `AS15169 Google LLC`. */
export function operatorFields(number: number | undefined, name: string | undefined): Pick<IpRow, "asn" | "org"> {
  const asn = number === undefined ? "" : `AS${number}`;
  return { asn, org: `${asn} ${name ?? ""}`.trim() };
}

export function formatCoordinates(latitude: unknown, longitude: unknown): string | undefined {
  if (typeof latitude !== "number" || typeof longitude !== "number") return undefined;
  return `${latitude.toFixed(4)},${longitude.toFixed(4)}`;
}
