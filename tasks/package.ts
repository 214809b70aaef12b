/** Writes a release tarball, and beside it its checksum. */
import { Command } from "commander";
import { hash } from "node:crypto";
import { cpSync } from "node:fs";
import { join, resolve } from "node:path";
import { removeIfPresent } from "../src/base/files.ts";
import { VERSION } from "../src/app/version.ts";
import { compileEitherForm, runBuildTask } from "./compile.ts";
import { CHECKOUT, run } from "./support/process.ts";

const SHIPPED = ["CHANGELOG.md", "Containerfile", "LICENSE", "README.md", "docs", "schema", "systemd"];

/** A line that `sha256sum -c` reads. */
function checksumLine(folder: string, name: string): string {
  return `${hash("sha256", Deno.readFileSync(join(folder, name)))}  ${name}\n`;
}

await runBuildTask<{ outDir: string }>(
  new Command("deno task package").option("--out-dir <dir>", "where to write it", join(CHECKOUT, "dist")),
  async (options) => {
    const name = `bitcensus-${VERSION}-${options.target ?? Deno.build.target}`;
    const outDir = resolve(Deno.env.get("INIT_CWD") ?? ".", options.outDir);
    using resources = new DisposableStack();
    const staging = resources.adopt(Deno.makeTempDirSync({ prefix: "bitcensus-package-" }), removeIfPresent);
    const folder = join(staging, name);
    await compileEitherForm({ ...options, output: join(folder, "bitcensus") });
    for (const path of SHIPPED) cpSync(join(CHECKOUT, path), join(folder, path), { recursive: true });
    Deno.writeTextFileSync(join(folder, "SHA256SUMS"), checksumLine(folder, "bitcensus"));
    Deno.mkdirSync(outDir, { recursive: true });
    const tarball = join(outDir, `${name}.tar.gz`);
    await run("tar", ["--owner=0", "--group=0", "-czf", tarball, name], { cwd: staging });
    Deno.writeTextFileSync(`${tarball}.sha256`, checksumLine(outDir, `${name}.tar.gz`));
    return tarball;
  },
);
