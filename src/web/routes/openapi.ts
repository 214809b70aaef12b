/** Describes the routes in /openapi.json. */
import * as z from "zod";
import { createDocument, type oas31, type ZodOpenApiOperationObject } from "zod-openapi";
import manifest from "../../../deno.json" with { type: "json" };
import type { Option } from "../../base/options.ts";
import { parameterName } from "../parameters.ts";
import { ROUTES } from "./catalog.ts";
import type { Route } from "./route.ts";

const API_RULES = "Amounts are exact whole satoshis, and may pass 2^53. What is not known is null. " +
  "An error has the key `error`: 400 for bad input, 404 for what was not recorded, 408 for a stalled upload, " +
  "410 for a cursor whose results are gone, 429 when the server is busy, 500 for a bug, " +
  "and 503 when the store cannot be read or the job has not run.";
const ERROR = z.object({ error: z.string() }).meta({ id: "Error" });
const TEXT = { schema: z.string() };

function queryParameter([key, option]: [string, Option]): oas31.ParameterObject {
  const { help, schema, fallback } = option;
  const format = schema.type === "integer" ? "int64" : undefined;
  return {
    name: parameterName(key, option),
    in: "query",
    description: help,
    schema: { ...schema, format, default: fallback },
  };
}

function operationOf({ id, path, group, summary, query, body, reply }: Route): ZodOpenApiOperationObject {
  const inPath = Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]): oas31.ParameterObject => (
    { name: name!, in: "path", required: true, schema: { type: "string" } }
  ));
  const content = typeof reply === "string"
    ? { [reply.split(";")[0]!]: TEXT }
    : { "application/json": { schema: reply.schema }, ..."format" in query && { "text/csv": TEXT } };
  return {
    operationId: id,
    summary,
    tags: [group],
    parameters: [...inPath, ...Object.entries(query).map(queryParameter)],
    requestBody: body && { required: true, content: { "application/json": { schema: body.schema } } },
    responses: {
      200: { description: "The answer", content },
      default: { description: "An error", content: { "application/json": { schema: ERROR } } },
    },
  };
}

export function openApiDocument(pathPrefix: string): ReturnType<typeof createDocument> {
  return createDocument({
    openapi: "3.1.0",
    info: { title: "bitcensus", version: manifest.version, description: API_RULES },
    servers: [{ url: pathPrefix || "/" }],
    paths: Object.fromEntries(
      ROUTES.map((route) => [route.path, { [route.body ? "post" : "get"]: operationOf(route) }]),
    ),
  }, {
    override({ jsonSchema }): void {
      // Objects stay open, since a later release may add keys.
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      // Without a format, a generated client would hold an integer in 32 bits.
      if (jsonSchema.type === "integer") jsonSchema.format = "int64";
      if (jsonSchema.format !== undefined) delete jsonSchema.pattern;
    },
  });
}
