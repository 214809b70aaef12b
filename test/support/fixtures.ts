import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { statIfVisible } from "../../src/base/files.ts";
import { CHECKOUT } from "../../tasks/support/process.ts";

export const fixturePath = (name: string) => join(CHECKOUT, "test", "fixtures", name);

export function readBytes(path: string): Uint8Array {
  const bytes = Deno.readFileSync(path);
  return path.endsWith(".gz") ? gunzipSync(bytes) : bytes;
}

export const fixture = (name: string) => readBytes(fixturePath(name));
export const fixtureText = (name: string) => new TextDecoder().decode(fixture(name));

const PUBLIC = Deno.env.get("BITCENSUS_PUBLIC_FIXTURES") ?? join(CHECKOUT, "..", "shared", "fixtures", "public");
export const publicPath = (name: string) => join(PUBLIC, name);
export const publicText = (name: string) => new TextDecoder().decode(readBytes(publicPath(name)));

/** A test on other people's data, which is not part of the project. */
export function publicTest(name: string, fn: () => void | Promise<void>) {
  const absent = statIfVisible(PUBLIC) === undefined;
  Deno.test({ name: absent ? `${name} (needs BITCENSUS_PUBLIC_FIXTURES)` : name, ignore: absent, fn });
}

export function scratch() {
  const path = Deno.makeTempDirSync({ prefix: "bitcensus-test-" });
  return {
    path,
    at: (name: string) => join(path, name),
    write(name: string, content: string | Uint8Array) {
      Deno.writeFileSync(join(path, name), typeof content === "string" ? new TextEncoder().encode(content) : content);
      return join(path, name);
    },
    [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }),
  };
}

export async function until(condition: () => unknown, what = "the condition") {
  for (const startedMs = performance.now(); !await condition();) {
    if (performance.now() - startedMs > 180_000) throw new Error(`Gave up waiting for ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

export const never = new AbortController().signal;
