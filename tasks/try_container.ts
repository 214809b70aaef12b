/** Builds the package's Containerfile with buildah, and runs the demo and the site in it. It needs root, on Debian. */
import { Command } from "commander";
import { basename, join } from "node:path";
import { removeIfPresent } from "../src/base/files.ts";
import { checkDemo } from "./support/demo_check.ts";
import { CHECKOUT, debianProgram, firstLine, run } from "./support/process.ts";

const USER_ID = 1000;

const { base } = new Command("deno task try:container")
  .option("--base <image>", "the image to start from (default: one that debootstrap makes, which needs no registry)")
  .parse(Deno.args, { from: "user" }).opts<{ base?: string }>();
const program = await debianProgram("buildah", "buildah");
using resources = new DisposableStack();
const folder = resources.adopt(Deno.makeTempDirSync({ prefix: "bitcensus-container-" }), removeIfPresent);
Deno.chmodSync(folder, 0o755);
const storage = ["--storage-driver", "vfs", "--root", join(folder, "images"), "--runroot", join(folder, "running")];
const buildah = async (...args: string[]): Promise<string> => (await run(program, [...storage, ...args])).trim();

async function makeBase(): Promise<string> {
  const root = join(folder, "debian");
  await run(await debianProgram("debootstrap", "debootstrap"), ["--variant=minbase", "bookworm", root]);
  const container = await buildah("from", "scratch");
  await buildah("add", container, root, "/");
  await buildah("commit", "--rm", container, "localhost/base");
  return "localhost/base";
}

const packaging = ["task", "--quiet", "package", "--offline", "--loopback-only", "--out-dir", folder];
const tarball = (await run(Deno.execPath(), packaging, { cwd: CHECKOUT })).trim();
await run("tar", ["-xzf", tarball, "-C", folder]);
const release = join(folder, basename(tarball, ".tar.gz"));
await buildah(
  "build",
  "--isolation=chroot",
  `--build-arg=BASE=${base ?? await makeBase()}`,
  "-t",
  "bitcensus",
  release,
);

const container = await buildah("from", "bitcensus");
// This isolation shares the machine's network, so the site is kept to loopback.
const inside = [
  "run",
  "--isolation=chroot",
  "-e",
  "BITCENSUS_SERVE_HOST=127.0.0.1",
  container,
];
const { data_dir } = checkDemo(await buildah(...inside, "bitcensus", "demo"));
const owner = Number(await buildah(...inside, "sh", "-c", 'mountpoint -q /data && stat -c %u "$0"', data_dir));
if (owner !== USER_ID) throw new Error(`The demo ran as user ${owner}`);

const command = ["bitcensus", "run", "--data-dir", data_dir, "--network=regtest", "--port=0", "--without=crawl,geo"];
// Its log is dropped, since buildah reports the kill at the end as an error.
await using site = new Deno.Command(program, {
  stderr: "null",
  args: [...storage, ...inside, ...command],
  stdin: "null",
  stdout: "piped",
}).spawn();
const { url } = JSON.parse(await firstLine(site));
const { index, jobs } = await (await fetch(new URL("/v1/status", url))).json();
if (index?.indexed_height !== 300 || !jobs.serve.running) {
  throw new Error("The site does not show the volume's results");
}
console.log(`The image ran the demo as user ${owner}, and run served its results from the volume`);
