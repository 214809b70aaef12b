/** Defines the values by which nodes are counted. Every count and every filter gets a node's values from here. */
import { serviceBits, serviceName } from "../../bitcoin/p2p/services.ts";
import { classifyClientCached } from "../../bitcoin/p2p/user_agent.ts";
import type { NodeRow } from "../../tables/census.ts";
import { type Dimension, UNKNOWN } from "../../tables/census_past.ts";
import { storageOf } from "./traits.ts";

export type CountedNode = Pick<
  NodeRow,
  "network" | "user_agent" | "services" | "country" | "asn" | "as_name" | "chain"
>;

/** A node has any number of values in these dimensions, and exactly one in each of the others. */
export const MANY_VALUED: readonly Dimension[] = ["service", "tag"];

const VALUES: Readonly<Record<Dimension, (node: CountedNode) => readonly string[]>> = {
  network: ({ network }) => [network],
  client: ({ user_agent }) => [classifyClientCached(user_agent).name],
  client_version: ({ user_agent }) => [classifyClientCached(user_agent).majorVersion],
  release: ({ user_agent }) => [classifyClientCached(user_agent).release],
  tag: ({ user_agent }) => classifyClientCached(user_agent).tags,
  country: ({ country }) => [country ?? UNKNOWN],
  asn: ({ asn }) => [asn === null ? UNKNOWN : `AS${asn}`],
  service: ({ services }) => serviceBits(services).map(String),
  storage: (node) => [storageOf(node)],
  chain: ({ chain }) => [chain ?? UNKNOWN],
};

export function valuesOf(node: CountedNode, dimension: Dimension): readonly string[] {
  return VALUES[dimension](node);
}

/** Normalises a typed value for comparison. A service may be given by its name, and an ASN by its bare number. */
export function normalizedValue(dimension: string, given: string): string {
  const text = given.trim().toLowerCase();
  if (dimension === "asn") return text.replace(/^(as)?0*(?=\d)/, "as");
  if (dimension !== "service") return text;
  return String(serviceBits(-1n).find((bit) => serviceName(bit)?.toLowerCase() === text) ?? text);
}
