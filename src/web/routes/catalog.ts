/** Every route of the API, and the OpenAPI document that describes them. */
import * as z from "zod";
import manifest from "../../../deno.json" with { type: "json" };
import { ADDRESS_ROUTES } from "./addresses.ts";
import { BITNODES_ROUTES } from "./bitnodes.ts";
import { FIGURE_ROUTES } from "./figures.ts";
import { MONITORING_ROUTES } from "./monitoring.ts";
import { NODE_ROUTES } from "./nodes.ts";
import { NODES_FEED } from "./nodes_feed.ts";
import { OPENBITCOIN_ROUTES } from "./openbitcoin.ts";
import type { Route } from "./route.ts";
import { WALLET_ROUTE } from "./wallet.ts";

export const ROUTE_GROUPS: Readonly<Record<string, readonly Route[]>> = {
  "Addresses": [...ADDRESS_ROUTES, WALLET_ROUTE],
  "Nodes": [...NODE_ROUTES, NODES_FEED],
  "Rich lists and series": FIGURE_ROUTES,
  "Monitoring": MONITORING_ROUTES,
  "As Bitnodes": BITNODES_ROUTES,
  "As openbitcoin.com": OPENBITCOIN_ROUTES,
};
export const ROUTES: readonly Route[] = Object.values(ROUTE_GROUPS).flat();

export const API_RULES = "Amounts are exact whole satoshis, and may pass 2^53. What is not known is null. " +
  "An error has the key `error`: 400 for bad input, 404 for what was not recorded, 408 for a stalled upload, 410 for a cursor whose results are gone, " +
  "429 when the server is busy, 500 for a bug, and 503 when the store cannot be read or the job has not run.";

const ERROR = z.object({ error: z.string() });

/** Objects stay open, since a later release may add keys. */
export function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, {
    override({ jsonSchema }): void {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      // Without a format, a generated client would hold it in 32 bits.
      if (jsonSchema.type === "integer") jsonSchema.format = "int64";
      if (jsonSchema.format !== undefined) delete jsonSchema.pattern;
    },
  });
  return rest;
}

function contentOf(reply: Route["reply"]): object {
  return typeof reply === "string"
    ? { [reply.split(";")[0]!]: { schema: { type: "string" } } }
    : { "application/json": { schema: jsonSchemaOf(reply) } };
}

function operationOf({ id, path, summary, query, body, reply }: Route, group: string): object {
  const inPath = Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => (
    { name, in: "path", required: true, schema: { type: "string" } }
  ));
  const inQuery = Object.entries(query).map(([name, { schema, about }]) => (
    { name, in: "query", description: about, schema: jsonSchemaOf(schema) }
  ));
  return {
    operationId: id,
    summary,
    tags: [group],
    parameters: [...inPath, ...inQuery],
    ...body && { requestBody: { required: true, content: contentOf(body) } },
    responses: {
      200: { description: "The answer", content: contentOf(reply) },
      default: { description: "An error", content: contentOf(ERROR) },
    },
  };
}

export function openApiDocument(pathPrefix: string): object {
  const paths = Object.entries(ROUTE_GROUPS).flatMap(([group, routes]) =>
    routes.map((route) => [route.path, { [route.body ? "post" : "get"]: operationOf(route, group) }])
  );
  return {
    openapi: "3.1.0",
    info: { title: "bitcensus", version: manifest.version, description: API_RULES },
    servers: [{ url: pathPrefix || "/" }],
    paths: Object.fromEntries(paths),
  };
}
