/** Builds the arm64 executable, and runs the demo on it under qemu-user. It needs Debian, on Linux 6.7 or newer. */
import { join } from "node:path";
import { removeIfPresent, statIfVisible } from "../src/base/files.ts";
import { duration } from "../src/base/text.ts";
import { ARM64, compile } from "./compile.ts";
import { checkDemo } from "./support/demo_check.ts";
import { debianProgram, installDebianPackages, run } from "./support/process.ts";

const LIBRARIES = "/usr/aarch64-linux-gnu";
/** Bytes 18 and 19 of an ELF file name its processor, and 0xb7 is arm64. */
const ARM64_MAGIC = String.raw`18:\xb7\x00\x01\x00\x00\x00:`;

const qemu = await debianProgram("qemu-aarch64", "qemu-user");
const ip = await debianProgram("ip", "iproute2");
if (statIfVisible(join(LIBRARIES, "lib", "libgcc_s.so.1")) === undefined) {
  await installDebianPackages("libc6-arm64-cross", "libgcc-s1-arm64-cross");
}
using resources = new DisposableStack();
const folder = resources.adopt(Deno.makeTempDirSync({ prefix: "bitcensus-arm64-" }), removeIfPresent);
await compile({ output: join(folder, "bitcensus"), offline: true, target: ARM64, loopbackOnly: true });
Deno.writeTextFileSync(join(folder, "emulate"), `#!/bin/sh\nexec ${qemu} -L ${LIBRARIES} "$@"\n`, { mode: 0o755 });

// Each job is a process of its own, so the kernel must hand arm64 programs to qemu. A namespace keeps that private.
const script = `${ip} link set lo up
  mkdir binfmt && mount -t binfmt_misc none binfmt
  printf %s ':arm64:M:${ARM64_MAGIC}:${folder}/emulate:' > binfmt/register
  HOME=$PWD ./bitcensus demo`;
const startedMs = performance.now();
const { audit } = checkDemo(await run("unshare", ["-rmn", "sh", "-ec", script], { cwd: folder }));
const elapsed = duration((performance.now() - startedMs) / 1000);
console.log(`The demo ran on arm64 in ${elapsed}, and its audit matched ${audit.checked} balances`);
