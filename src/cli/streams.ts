/** False if the reader has gone, as `head` does. That is no reason to fail a job. */
export function writeStream(stream: Pick<Deno.FsFile, "writeSync">, text: string): boolean {
  const bytes = new TextEncoder().encode(text);
  try {
    for (let offset = 0; offset < bytes.length;) offset += stream.writeSync(bytes.subarray(offset));
    return true;
  } catch (error) {
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
    return false;
  }
}
