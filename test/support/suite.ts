/** `deno task test:quick` runs the tests that need only SQLite and nothing installed. */
export const QUICK = Deno.env.get("BITCENSUS_TEST_SUITE") === "quick";

/** A test that needs a database server, another program or several seconds, and so is left out of the quick suite. */
export const fullTest = QUICK ? () => {} : Deno.test;

/** Has the test runner start a database server, unless an earlier test did. */
export async function startServer(engine: string) {
  const starter = Deno.env.get("BITCENSUS_TEST_STARTER");
  if (starter === undefined || QUICK) throw new Error(`This test needs ${engine}. Run it with: deno task test`);
  const response = await fetch(starter, { method: "POST", body: engine });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The test ${engine} did not start`);
}
