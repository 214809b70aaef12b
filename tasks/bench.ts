/** `deno task bench NAME`. The methods and current figures are in docs/performance.md. */
import { benchCrawl, benchRecheck } from "./bench/crawl.ts";
import { benchEnrich } from "./bench/enrich.ts";
import { benchIndex } from "./bench/index.ts";
import { benchMix } from "./bench/mix.ts";
import { benchRichList } from "./bench/rich_list.ts";
import { benchScale, benchSkew } from "./bench/scale.ts";
import { benchServe } from "./bench/serve.ts";

const BENCHMARKS: Readonly<Record<string, (args: string[]) => Promise<boolean>>> = {
  crawl: benchCrawl,
  recheck: benchRecheck,
  enrich: benchEnrich,
  index: benchIndex,
  mix: benchMix,
  "rich-list": benchRichList,
  scale: benchScale,
  skew: benchSkew,
  serve: benchServe,
};

const [name = "", ...args] = Deno.args;
if (!Object.hasOwn(BENCHMARKS, name)) {
  console.error(`Usage: deno task bench ${Object.keys(BENCHMARKS).join("|")} [--help]`);
  Deno.exit(2);
}
Deno.exit(await BENCHMARKS[name]!(args) ? 0 : 1);
