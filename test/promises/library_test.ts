import assert from "node:assert/strict";
import { CHECKOUT, confined, run } from "../../tasks/support/process.ts";
import { recordedNode, TIPS } from "../support/chain.ts";
import { scratch } from "../support/fixtures.ts";

const PAGE = Deno.readTextFileSync(`${CHECKOUT}/docs/library.md`);

Deno.test("a project beside a clone builds an index with the deno.json and the program in docs/library.md", async () => {
  const [config, program] = Array.from(PAGE.matchAll(/^```(\w+)\n(.*?)^```$/gms));
  assert.deepEqual([config[1], program[1]], ["json", "ts"]);
  using folder = scratch();
  Deno.symlinkSync(CHECKOUT, folder.at("bitcensus"));
  Deno.mkdirSync(folder.at("project"));
  folder.write("project/deno.json", config[2]);
  folder.write("project/main.ts", program[2]);
  // The clone's versions of the npm packages are cached. Without them Deno would ask the registry for the newest.
  const { workspace: _, ...versions } = JSON.parse(Deno.readTextFileSync(`${CHECKOUT}/deno.lock`));
  folder.write("project/deno.lock", JSON.stringify(versions));

  await using node = recordedNode(TIPS[0]);
  const [address, received] = TIPS[0].stats[0].split(",");
  const args = ["run", "--cached-only", ...confined(), "main.ts", node.url, address];
  const printed = await run(Deno.execPath(), args, { cwd: folder.at("project"), env: { NO_COLOR: "1" } });
  assert.ok(printed.startsWith(`Indexed to block ${TIPS[0].height}\n`), printed);
  assert.ok(printed.includes(`: ${received}n`), printed);
});
