import { locate, Namespace, namespacesWork } from "./namespace.ts";

/** A test of real programs in a namespace with no way out. It runs where they and `BITCOIND` are present. */
export function overlayTest(
  name: string,
  programs: string[],
  fn: (namespace: Namespace, test: Deno.TestContext) => Promise<void>,
) {
  const missing = [
    ...programs.filter((program) => !locate(program)),
    ...Deno.env.get("BITCOIND") ? [] : ["BITCOIND"],
    ...namespacesWork() ? [] : ["a working unshare, nsenter and ip"],
  ];
  Deno.test({
    name: missing.length > 0 ? `${name} (needs ${missing.join(", ")})` : name,
    ignore: missing.length > 0,
    async fn(test) {
      await using namespace = await Namespace.create();
      await fn(namespace, test);
    },
  });
}
