/** A reply that is compressed once, and sent many times. */
import { gunzipSync, gzipSync } from "node:zlib";
import { etagOf, respond } from "./responses.ts";

export interface Compressed {
  readonly gzipped: Uint8Array<ArrayBuffer>;
  readonly etag: string;
}

export function compressed(text: string, level?: number): Compressed {
  const gzipped = new Uint8Array(gzipSync(text, { level }));
  return { gzipped, etag: etagOf(gzipped) };
}

export function respondCompressed(request: Request, { gzipped, etag }: Compressed, type: string): Response {
  const headers = { etag, vary: "accept-encoding" };
  return /\bgzip\b/.test(request.headers.get("accept-encoding") ?? "")
    ? respond(gzipped, type, 200, { ...headers, "content-encoding": "gzip" })
    : respond(gunzipSync(gzipped) as Uint8Array<ArrayBuffer>, type, 200, headers);
}
