import assert from "node:assert/strict";
import { CHECKOUT, run } from "../tasks/support/process.ts";

/** The folders of each row of the manual's layout table, from the top. */
const LAYERS = Deno.readTextFileSync(`${CHECKOUT}/docs/architecture.md`).split("\n")
  .filter((line) => line.startsWith("| `"))
  .map((line) => Array.from(line.split("|")[1]?.matchAll(/`(\w+)\/`/g) ?? [], ([, folder]) => folder))
  .filter((folders) => folders.length > 0);

const local = (specifier: string) => specifier.replace(new URL("..", import.meta.url).href, "");
const folderOf = (path: string) => path.split("/")[1];
const depthOf = (path: string) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));

/** What each source file imports, types included, as Deno itself resolves it. */
async function importGraph() {
  const { modules } = JSON.parse(await run(Deno.execPath(), ["info", "--json", "mod.ts"], { cwd: CHECKOUT }));
  return new Map<string, string[]>(
    modules.filter(({ specifier }) => local(specifier).startsWith("src/")).map(({ specifier, dependencies = [] }) => [
      local(specifier),
      dependencies.map(({ code, type }) => local((code ?? type).specifier)),
    ]),
  );
}

const GRAPH = await importGraph();
const EDGES = [...GRAPH].flatMap(([from, targets]) =>
  targets.filter((to) => !/^(node|npm):/.test(to) && !/^(schema\/|deno\.json$)/.test(to)).map((to) => [from, to])
);

Deno.test("the manual's layout names every folder of src/", () => {
  assert.deepEqual(LAYERS.flat().sort(), Array.from(Deno.readDirSync(`${CHECKOUT}/src`), ({ name }) => name).sort());
});

Deno.test("imports point down the layout", () => {
  const crossing = EDGES.filter(([from, to]) => folderOf(from) !== folderOf(to));
  assert.ok(crossing.length > 100);
  assert.deepEqual(crossing.filter(([from, to]) => depthOf(to) <= depthOf(from)), []);
  const simulating = crossing.filter(([, to]) => folderOf(to) === "sim").map(([from]) => from);
  assert.deepEqual([...new Set(simulating)], ["src/app/jobs/demo.ts"]);
});

Deno.test("no file imports itself by way of others", () => {
  const cleared = new Set();
  const visit = (file: string, path: string[]) => {
    assert.ok(!path.includes(file), [...path.slice(path.indexOf(file)), file].join(" -> "));
    if (cleared.has(file)) return;
    for (const next of GRAPH.get(file) ?? []) visit(next, [...path, file]);
    cleared.add(file);
  };
  for (const file of GRAPH.keys()) visit(file, []);
});

Deno.test("every source file but the page's and the simulators is reached from mod.ts", async () => {
  const files = (await run("find", ["src", "-name", "*.ts*"], { cwd: CHECKOUT })).trim().split("\n");
  assert.deepEqual(files.filter((file) => !GRAPH.has(file) && !/\/(browser|sim)\//.test(file)), []);
});
