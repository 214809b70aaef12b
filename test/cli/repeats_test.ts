/** What a user types means one thing, or is refused. */
import assert from "node:assert/strict";
import { flagOf, parseOption } from "../../src/base/options.ts";
import { COMMANDS } from "../../src/cli/commands.ts";
import { parseMoment } from "../../src/queries/moments.ts";
import { cli } from "../support/cli.ts";
import { core, knots, publishRounds } from "../support/past.ts";
import { serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

const SAMPLES = "1 2 64 128 5m 6m true false a.example b.example /a /b http://a http://b 127.0.0.1:1 127.0.0.1:2 ab"
  .split(" ")
  .concat(["sqlite:a", "sqlite:b", "aa".repeat(32), "bb".repeat(32), "127.0.0.0/8", "127.0.0.0/9"]);

Deno.test("two values of any flag add up or are refused, and neither is dropped", () => {
  let tried = 0;
  for (const [key, option] of COMMANDS.flatMap(({ options }) => Object.entries(options))) {
    const parse = (...texts) => String(parseOption(option, texts, flagOf(key)));
    const valueOf = (text) => {
      try {
        return parse(text);
      } catch {
        return undefined;
      }
    };
    const byValue = Map.groupBy([...SAMPLES, ...option.help.split(/[ ,]+/)].filter(valueOf), valueOf);
    if (byValue.size < 2) continue;
    const [[one], [other]] = byValue.values();
    if (option.repeatable) assert.equal(parse(one, other), `${parse(one)},${parse(other)}`, key);
    else assert.throws(() => parse(one, other), /must be given once/, key);
    assert.doesNotThrow(() => parse(one, one));
    tried++;
  }
  assert.ok(tried > 400, `${tried}`);
});

Deno.test("repeated filters all apply, and a number that may be a year is not taken for a block", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, { "2024-03-01T00:00": { a: knots(28), b: knots(28), c: core(29), "12.0.0.2": core(29) } });
  const run = (words: string) => cli([...words.split(" "), ...store.flags]);
  const counted = async (flags: string) =>
    (await run(`series nodes_days ${flags}`)).json.items.map(({ nodes }) => nodes);
  assert.deepEqual(await counted("--where client=Knots --where country=US"), [1]);
  assert.deepEqual(await counted("--by client --by country --where asn=2"), [1, 1]);
  const address = "address mipcBbFg9gMiCh81Kj8tqqdgoZub1ZJRfn",
    year = /2024-12-31 for the end of the year, or block:2024/;
  for (
    const [words, reason] of [
      ["series nodes_days --where country=US --where country=DE", /two values of country/],
      [`${address} --at 5 --at 6`, /--at must be given once/],
      [`${address} --history --transactions`, /not both/],
      [`${address} --at 2024`, year],
      ["export nodes_seen --at 2024", year],
    ]
  ) {
    const { code, stderr } = await run(words);
    assert.match(`${code} ${stderr}`, new RegExp(`^2 .*${reason.source}`));
  }
  assert.deepEqual([parseMoment("block:2024"), parseMoment("Block 7")], [{ height: 2024 }, { height: 7 }]);

  await using site = await serving(store.flags);
  for (const path of ["/network/nodes", `/${address.replace(" ", "/")}`]) {
    assert.match((await site.get(`${path}?at=2024`)).text, year);
  }
  assert.match((await site.get("/network?download=a&download=b")).text, /download is given twice/);
  const body = '{"addresses": ["a:b"], "at": 1, "addresses": []}';
  assert.match((await site.get("/v1/addresses", { method: "POST", body })).json.error, /"addresses" is given twice/);
});
