/** The manual's links lead somewhere, and the commands that a newcomer types first do what it shows. */
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { statIfVisible } from "../../src/base/files.ts";
import { allOnceSettled } from "../../src/base/settled.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { CHECKOUT } from "../../tasks/support/process.ts";
import { recordedFolder } from "../support/block_files.ts";
import { TIPS } from "../support/chain.ts";
import { onTerminal, start } from "../support/cli.ts";
import { coinNode, scanAt } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import { tinyMmdb } from "../support/mmdb.ts";
import { Peers } from "../support/peers.ts";
import { running } from "../support/running.ts";
import { fullTest } from "../support/suite.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...Array.from(Deno.readDirSync(join(CHECKOUT, "docs")), ({ name }) => `docs/${name}`),
]
  .filter((page) => page.endsWith(".md"));
const CODE_BLOCK = /^ *```(\w*)\n(.*?)^ *```$/gms;

const textOf = (page: string) => Deno.readTextFileSync(join(CHECKOUT, page));
const proseOf = (page: string) => textOf(page).replace(CODE_BLOCK, "");

/** Names each heading's anchor as GitHub does. */
function anchorsOf(page: string) {
  const headings = Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) => heading);
  return headings.map((heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

Deno.test("every relative link of the manual leads to a file, and to a heading in it", () => {
  const links = PAGES.flatMap((page) =>
    Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g), ([, target]) => ({ page, target }))
  );
  const broken = links.filter(({ page, target }) => {
    const [path, anchor] = target.split("#");
    const file = path === "" ? page : join(dirname(page), path);
    if (statIfVisible(join(CHECKOUT, file)) === undefined) return true;
    return anchor !== undefined && !anchorsOf(file).includes(anchor);
  });
  assert.ok(links.length > 50);
  assert.deepEqual(broken, []);
});

/** Lists a page's `bitcensus` commands, each with the lines of output that the page shows under it. */
function commandsOf(page: string) {
  return Array.from(textOf(page).matchAll(CODE_BLOCK)).flatMap(([, language, block]) => {
    const entries = language === "console" ? block.split(/^\$ /m) : block.split("\n");
    return entries.filter((entry) => entry.startsWith("bitcensus ")).map((entry) => {
      const [command, ...shown] = entry.split("\n");
      return { args: command.replace(/ +#.*/, "").split(" ").slice(1), shown };
    });
  });
}

/** Leaves out the numbers, paths and addresses, which differ from one machine and chain to the next. */
const wordsOf = (line: string) =>
  line.split(/\s+/).filter((word) => /[a-z]/i.test(word) && !/[\d/]/.test(word)).join(" ");

function assertShows(stdout: string, shown: string[]) {
  // A progress bar ends by clearing its line.
  const printed = stdout.split(/\r?\n/).map((line) => wordsOf(line.split("\r\x1b[K").at(-1)));
  let next = 0;
  for (const words of shown.map(wordsOf).filter((words) => words !== "")) {
    next = printed.indexOf(words, next) + 1;
    assert.ok(next > 0, `The manual shows "${words}", and the command printed:\n${stdout}`);
  }
}

/** Stops the server as its reader would, once it has said where it listens. */
async function serveAndStop(args: string[], options) {
  // The signal must go to the server itself, and not to the program that gives it a terminal.
  const under = ["sh", "-c", 'echo $$ > serve.pid && exec "$@"', "sh"];
  await using server = start(args, { ...options, under, terminal: true });
  const hasEnded = await Promise.race([until(() => server.seen.stdout.includes("\n")), server.done]);
  if (!hasEnded) Deno.kill(Number(Deno.readTextFileSync(join(options.cwd, "serve.pid"))), "SIGINT");
  return await server.done;
}

async function follow(page: string) {
  const [tip] = TIPS;
  using folder = await recordedFolder();
  await using node = coinNode(tip, { coinstatsindex: false });
  node.methods.scantxoutset = scanAt(tip);
  await using peers = new Peers();
  await using dbIp = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(gzipSync(tinyMmdb({ country_code: "DE" }))),
  );
  const env = {
    BITCENSUS_DATA_DIR: folder.at("data"),
    BITCENSUS_MIN_FREE: "0",
    BITCENSUS_RPC_URL: node.url,
    BITCENSUS_BITCOIN_DIR: folder.path,
    BITCENSUS_CRAWL_SEED: formatEndpoint(peers.node({})),
    BITCENSUS_CRAWL_ONLY: "127.0.0.0/8",
    BITCENSUS_CRAWL_NO_DNS: "1",
    BITCENSUS_GEO_URL: `http://127.0.0.1:${dbIp.addr.port}`,
    BITCENSUS_SERVE_PORT: "0",
  };
  for (const [, name] of textOf(page).matchAll(/(BITCENSUS_\w+)=/g)) assert.ok(name in env, `${page} sets ${name}`);

  const commands = commandsOf(page);
  assert.ok(commands.length > 5);
  const [address] = tip.stats[0].split(",");
  await using resources = new AsyncDisposableStack();
  for (const { args, shown } of commands) {
    if (args[0] === "run") {
      const site = resources.use(await running(args.slice(1), { env, cwd: folder.path }));
      await site.status(({ jobs }) => jobs.crawl.last_success && jobs["rich-list"].next_run);
      continue;
    }
    const typed = args.map((word) => word === "ADDRESS" ? address : word);
    const { code, stdout } = await (args[0] === "serve" ? serveAndStop : onTerminal)(typed, { env, cwd: folder.path });
    assert.equal(code, 0, `bitcensus ${args.join(" ")}\n${stdout}`);
    assertShows(stdout, shown);
  }
}

fullTest("the commands of the README and of the first-run guide work in order, and print what is shown", async () => {
  await allOnceSettled([follow("README.md"), follow("docs/first-run.md")]);
});
