/** All that a release offered to scripts and programs is still offered. */
import assert from "node:assert/strict";
import { CHECKOUT } from "../../tasks/support/process.ts";
import { start } from "../support/cli.ts";
import { fixtureText } from "../support/fixtures.ts";
import { fullTest } from "../support/suite.ts";
import { FORMATS, restoreArchive } from "./archive.ts";
import { leaveCheckpoint } from "./scenario.ts";
import { commandLineFacts, libraryFacts, outputFacts } from "./surface.ts";

/** These named hosts, users and files. CHANGELOG.md has the upgrade step. */
const WITHDRAWN = /^GET \/v1\/stats gives \$\.census\.summary\.(published_to|bootstrap\.\w+\.errors)/;

function assertNoneLost(released: string[], today: string[]) {
  assert.ok(released.length > 0);
  // CHANGELOG.md says that `q` has become `search`.
  const promised = released.map((fact) => fact.replace("&q=", "&search="))
    // Full help lists only its own flag. questions_test.ts asks for the short one.
    .map((fact) => fact.replace(/ (-h|--help)$/, " --help-all"));
  assert.deepEqual([...new Set(promised).difference(new Set(today))].filter((fact) => !WITHDRAWN.test(fact)), []);
}

for (const format of FORMATS) {
  const released = JSON.parse(fixtureText(`${format}/surface.json.gz`));

  fullTest(`${format}: every command, flag and variable is still there`, async () => {
    assertNoneLost(released.commandLine, await commandLineFacts(start));
  });

  Deno.test(`${format}: mod.ts still has every export`, async () => {
    assertNoneLost(released.library, await libraryFacts(CHECKOUT));
  });

  fullTest(`${format}: every exit code, summary key, route and metric is still there`, async () => {
    await using store = await restoreArchive(format, "sqlite", "finished");
    // The release's own checkpoint is discarded, and `status` needs one to show.
    await leaveCheckpoint(start, store);
    assertNoneLost(released.output, await outputFacts(start, store));
  });
}
