import { Buffer } from "node:buffer";
import { run } from "../../tasks/support/process.ts";
import { fixturePath, scratch } from "./fixtures.ts";
import { MAGIC } from "./peers.ts";

export function framed(record: Uint8Array, trailerBytes = 0) {
  const length = Buffer.alloc(4);
  length.writeUint32LE(record.length - trailerBytes);
  return Buffer.concat([MAGIC, length, record]);
}

export const masked = (bytes: Uint8Array, key: Uint8Array) => Buffer.from(bytes.map((byte, at) => byte ^ key[at % 8]));

/** A copy of the recorded node's data folder, at 4-reorg-30. `records` has each file's frames, unmasked. */
export async function recordedFolder() {
  const folder = scratch();
  Deno.mkdirSync(folder.at("regtest"));
  await run("tar", ["--no-same-owner", "-xzf", fixturePath("regtest/blocks-dir.tar.gz"), "-C", folder.at("regtest")]);
  const blocks = folder.at("regtest/blocks");
  const recordedKey = Deno.readFileSync(`${blocks}/xor.dat`);
  const records = new Map<string, Buffer[]>();
  for (const { name } of [...Deno.readDirSync(blocks)].filter(({ name }) => name !== "xor.dat")) {
    const frames = [];
    for (let rest = masked(Deno.readFileSync(`${blocks}/${name}`), recordedKey); rest.subarray(0, 4).equals(MAGIC);) {
      frames.push(rest.subarray(0, 8 + rest.readUint32LE(4) + (name.startsWith("rev") ? 32 : 0)));
      rest = rest.subarray(frames.at(-1).length);
    }
    records.set(name, frames);
  }
  /** Writes every file again, with an unwritten tail. */
  const rewrite = (edit: (frames: Buffer[], name: string) => Uint8Array[], key = recordedKey) => {
    Deno.writeFileSync(`${blocks}/xor.dat`, key);
    for (const [name, frames] of records) {
      const written = masked(Buffer.concat(edit(frames, name)), key);
      Deno.writeFileSync(`${blocks}/${name}`, Buffer.concat([written, Buffer.alloc(9000)]));
    }
  };
  return { ...folder, blocks, records, rewrite };
}
