import { hash } from "node:crypto";
import { Buffer } from "node:buffer";
import type { Failure } from "./failures.ts";

export const HTML = "text/html; charset=utf-8";

/** It carries its length and ETag, so that the middleware need not read its body to learn them. */
export function respond(
  body: string | Uint8Array<ArrayBuffer>,
  type: string,
  status = 200,
  more: Record<string, string> = {},
): Response {
  const headers = {
    "content-type": type,
    "content-length": String(Buffer.byteLength(body)),
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
    "etag": more.etag ?? etagOf(body),
    ...more,
  };
  return new Response(body, { status, headers });
}

/** Weak, so that it holds for the compressed form too. */
export const etagOf = (body: string | Uint8Array): string => `W/"${hash("sha1", body, "base64url")}"`;

export const headersOf = ({ isPassing }: Failure): Record<string, string> => isPassing ? { "retry-after": "5" } : {};

export function jsonError(failure: Failure, more: Record<string, string> = {}): Response {
  const { status, message } = failure;
  // Bitnodes' clients read `detail`.
  const body = { error: message, detail: status === 404 ? message : undefined };
  return respond(JSON.stringify(body), "application/json", status, { ...headersOf(failure), ...more });
}

export function onlyReads(): Response {
  return jsonError({ status: 405, message: "This server only reads: use GET" }, { allow: "GET, HEAD" });
}
