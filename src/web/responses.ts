import type { Context } from "hono";
import { hash } from "node:crypto";
import { Buffer } from "node:buffer";
import type { Failure } from "./failures.ts";

export const HTML = "text/html; charset=utf-8";
const FILE_NAME_LENGTH_MAX = 200;

/** A reply carries its length and ETag, so that the middleware need not read its body to learn them. */
export function respond(body: string, type: string, status = 200, more: Record<string, string> = {}): Response {
  const headers = {
    "content-type": type,
    "content-length": String(Buffer.byteLength(body)),
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
    // The tag is weak, so that it holds for the compressed form too.
    "etag": `W/"${hash("sha1", body, "base64url")}"`,
    ...more,
  };
  return new Response(body, { status, headers });
}

/** Joins words into a name that is safe in a header and on any file system. Case stays in an address, where it matters. */
export function fileNameOf(title: string, ...details: string[]): string {
  const words = [title.toLowerCase(), ...details].join(" ").replace(/'|(?<=\d),(?=\d{3})/g, "").match(/\w+(\.\w+)*/g) ??
    [];
  return words.join("-").slice(0, FILE_NAME_LENGTH_MAX);
}

export function respondWithCsv(text: string, name: string): Response {
  return respond(text, "text/csv; charset=utf-8", 200, { "content-disposition": `attachment; filename="${name}.csv"` });
}

export const headersOf = ({ isTransient }: Failure): Record<string, string> =>
  isTransient ? { "retry-after": "5" } : {};

export function jsonError(failure: Failure, more: Record<string, string> = {}): Response {
  const { status, message } = failure;
  // Bitnodes' clients read `detail`.
  const body = { error: message, detail: status === 404 ? message : undefined };
  return respond(JSON.stringify(body), "application/json", status, { ...headersOf(failure), ...more });
}

export const wantsPage = ({ req }: Context): boolean => req.header("accept")?.includes("text/html") ?? false;

export function methodNotAllowed(): Response {
  return jsonError({ status: 405, message: "This server only reads: use GET" }, { allow: "GET, HEAD" });
}
