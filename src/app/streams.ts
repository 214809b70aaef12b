import { fileError } from "../base/system_errors.ts";

export type SyncWriter = Pick<Deno.FsFile, "writeSync">;

/** Returns false if the reader has closed the pipe, as `head` does. That is no reason to fail a job. */
export function writeStream(stream: SyncWriter, data: string | Uint8Array): boolean {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  try {
    for (let offset = 0; offset < bytes.length;) offset += stream.writeSync(bytes.subarray(offset));
    return true;
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) return false;
    // The caller knows the path of any other stream, and adds it to the error.
    throw stream === Deno.stdout ? fileError("write", "the output", error) : error;
  }
}
