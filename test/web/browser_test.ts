import assert from "node:assert/strict";
import { launchBrowser } from "../../tasks/support/browser.ts";
import { TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { fundedAt } from "../support/coins.ts";
import { HOSTILE_AGENT, publishCensus, publishCoins, serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

const RICHEST = fundedAt(TIPS[0])[0].split(",");
const coins = (satoshis: string) => (Number(satoshis) / 1e8).toLocaleString("en-US", { minimumFractionDigits: 8 });

/** `trouble` gathers all that the console says, and each request that leaves the page's origin. */
async function open(browser, url: string, { width = 1280, scheme = "light" } = {}) {
  const page = await browser.newPage();
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on(
    "request",
    (request) => [url, "data:"].some((own) => request.url().startsWith(own)) || trouble.push(request.url()),
  );
  await page.setViewport({ width, height: 900 });
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
  await page.goto(url);
  const texts = (selector: string) => page.$$eval(selector, (found) => found.map((each) => each.textContent));
  const lookUp = async (address: string) => {
    await page.$eval("#lookup input", (input) => input.value = "");
    await page.type("#lookup input", `${address}\n`);
    await page.waitForSelector("#found > *");
    return (await texts("#found"))[0];
  };
  return { page, trouble, texts, lookUp };
}

/** Counts the canvas's pixels that have the first series' colour. */
function paintedPixels(canvas) {
  const wanted = getComputedStyle(canvas).getPropertyValue("--series0").match(/\w\w/g).map((pair) =>
    parseInt(pair, 16)
  );
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, at) => at % 4 === 0 && wanted.every((value, part) => data[at + part] === value)).length;
}

async function checkPage({ page, texts }) {
  for (const chart of ["#history", "#distribution"]) {
    assert.ok(await page.$eval(`${chart} canvas`, paintedPixels) > 10, chart);
  }
  assert.deepEqual(await texts("#map > :not(.shade0)"), ["Germany: 2", "Singapore: 1"]);
  assert.ok(await page.$$eval("#map path", (paths) => paths.filter((path) => path.getBBox().width > 10).length) > 100);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0);

  assert.deepEqual(await texts("#roster output"), ["1–4 of 4"]);
  await page.type("#roster input", "singapore SCRIPT");
  assert.deepEqual(await texts("#roster td:nth-child(2)"), [HOSTILE_AGENT]);
  assert.ok((await texts(".ranking bdi")).includes("AS64512 <b>Bold & Co</b>"));
  assert.deepEqual([await page.title(), await texts("img")], ["Bitcoin census", []]);

  assert.deepEqual((await texts("#rich td")).slice(0, 3), ["1", RICHEST[0], coins(RICHEST[1])]);
  await page.focus("#rich input");
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal((await texts("#rich td"))[1], fundedAt(TIPS[0])[15].split(",")[0]);
}

Deno.test("the report and the served page work in Chromium", async (test) => {
  await using store = await emptyStore("sqlite");
  await using browser = await launchBrowser();
  const report = async () =>
    `file://${(await cli(["report", "--out", store.folder.at("report.html"), ...store.flags])).json.written_to}`;

  await test.step("a job that has not run shows its command", async () => {
    const { texts, trouble } = await open(browser, await report());
    assert.deepEqual(await texts("code"), ["bitcensus crawl", "bitcensus rich-list", "bitcensus index --full"]);
    assert.deepEqual(trouble, []);
  });

  await publishCensus(store);
  await publishCoins(store);
  const [emptied, received] = TIPS[0].stats.map((line) => line.split(",")).find(([, paid, sent]) =>
    paid === sent && paid > 0
  );

  await test.step("the file, on a phone in the dark", async () => {
    const opened = await open(browser, await report(), { width: 375, scheme: "dark" });
    await checkPage(opened);
    assert.ok((await opened.lookUp(RICHEST[0])).includes(coins(RICHEST[1])));
    assert.match(await opened.lookUp(emptied), /bitcensus address/);
    assert.deepEqual(opened.trouble, []);
  });

  await test.step("the server, on a desktop", async () => {
    await using site = await serving(store.flags);
    const opened = await open(browser, site.url);
    await checkPage(opened);
    assert.ok((await opened.lookUp(emptied)).includes(`Balance0.00000000 BTCReceived${coins(received)} BTC`));
    assert.deepEqual(opened.trouble, []);
    assert.match(await opened.lookUp("<i>x"), /"<i>x" is not a valid address/);
  });
});
