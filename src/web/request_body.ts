import { UsageError } from "../base/errors.ts";
import { grouped } from "../base/text.ts";

const BODY_BYTES_MAX = 500_000;

/** A body past the limit is refused as soon as that shows. */
export async function limitedBody(request: Request): Promise<string> {
  const tooLarge = new UsageError(`The body is larger than the limit of ${grouped(BODY_BYTES_MAX)} bytes`);
  if (Number(request.headers.get("content-length")) > BODY_BYTES_MAX) throw tooLarge;
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let length = 0;
  for await (const chunk of request.body ?? []) {
    if ((length += chunk.length) > BODY_BYTES_MAX) throw tooLarge;
    chunks.push(chunk);
  }
  return await new Blob(chunks).text();
}
