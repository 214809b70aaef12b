/** `deno task bench NAME`. The methods and current figures are in docs/performance.md. */
import { benchAddress } from "./bench/address.ts";
import { benchCompare } from "./bench/compare.ts";
import { benchCrawl, benchFlood, benchRecheck } from "./bench/crawl.ts";
import { benchDefaultCrawl } from "./bench/default_crawl.ts";
import { benchEnrich } from "./bench/enrich.ts";
import { benchFollow } from "./bench/follow.ts";
import { benchHistory } from "./bench/history.ts";
import { benchIndex } from "./bench/index.ts";
import { benchLoad } from "./bench/load.ts";
import { benchMainnet } from "./bench/mainnet.ts";
import { benchMix } from "./bench/mix.ts";
import { benchRichList } from "./bench/rich_list.ts";
import { benchRun } from "./bench/run.ts";
import { benchServe } from "./bench/serve.ts";
import { benchSkew } from "./bench/skew.ts";
import { benchWallet } from "./bench/wallet.ts";
import { benchYear } from "./bench/year.ts";

const BENCHMARKS: Readonly<Record<string, (args: string[]) => Promise<boolean>>> = {
  address: benchAddress,
  wallet: benchWallet,
  crawl: benchCrawl,
  "default-crawl": benchDefaultCrawl,
  recheck: benchRecheck,
  flood: benchFlood,
  year: benchYear,
  enrich: benchEnrich,
  follow: benchFollow,
  history: benchHistory,
  index: benchIndex,
  compare: benchCompare,
  mainnet: benchMainnet,
  mix: benchMix,
  "rich-list": benchRichList,
  run: benchRun,
  skew: benchSkew,
  serve: benchServe,
  load: benchLoad,
};

const [name = "", ...args] = Deno.args;
if (!Object.hasOwn(BENCHMARKS, name)) {
  console.error(`Usage: deno task bench ${Object.keys(BENCHMARKS).join("|")} [--help]`);
  Deno.exit(2);
}
Deno.exit(await BENCHMARKS[name]!(args) ? 0 : 1);
