import axe from "axe-core";
import assert from "node:assert/strict";
import { launchBrowser, launchFirefox } from "../../tasks/support/browser.ts";
import { TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode, fundedAt } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import { reverseProxy } from "../support/nginx.ts";
import { publishRounds } from "../support/past.ts";
import {
  EVERYDAY_GEO,
  EVERYDAY_NODES,
  EVERYDAY_SEARCHES,
  HOSTILE_AGENT,
  publishEverything,
  serving,
} from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const FUNDED = fundedAt(TIPS[0]).map((line) => line.split(","));
const [RICHEST] = FUNDED;
const coins = (satoshis: string) => (Number(satoshis) / 1e8).toLocaleString("en-US", { minimumFractionDigits: 8 });
const WALLET_BALANCE = coins(Number(RICHEST[1]) + Number(FUNDED[1][1]));
const PAGES = [
  "",
  "network",
  "network/nodes",
  "network/trend-client?show=shares&to=2026-03-03",
  "node/12.0.0.1:8333",
  "coins",
  "coins/holders",
  "coins/scripts?scale=log",
  "rich-list",
  `address/${RICHEST[0]}`,
  "status",
  "about",
  "api",
];

/** `problems` collects script errors, and each request for something that is not under `base`. */
async function visitor(browser, base: string) {
  const page = await browser.newPage(), problems = [];
  // Firefox tries /favicon.ico by itself, and the page's policy stops it.
  page.on("pageerror", ({ message }) => message.includes("/favicon.ico") || problems.push(message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && problems.push(message.text()));
  page.on(
    "request",
    (request) => [base, "data:"].some((own) => request.url().startsWith(own)) || problems.push(request.url()),
  );
  // Puppeteer's handles and its reports of navigation are unreliable in Firefox, so these use neither.
  const all = (selector: string, read) =>
    page.evaluate(`[...document.querySelectorAll(${JSON.stringify(selector)})].map(${read})`);
  const texts = (selector: string) => all(selector, (each) => each.textContent.trim());
  const going = async (action: () => Promise<unknown>) => {
    await page.evaluate(() => document.body.dataset.left = "");
    await action();
    // Firefox may show a blank document between two pages.
    const arrived = () =>
      location.href !== "about:blank" && document.readyState === "complete" && !("left" in document.body.dataset);
    await until(() => page.evaluate(arrived).catch(() => false), "the next page");
  };
  const focus = (selector: string, place = 0) =>
    page.evaluate((selector, place) => document.querySelectorAll(selector)[place].focus(), selector, place);
  const enter = () => page.keyboard.press("Enter");
  const fill = async (selector: string, text: string) => {
    await all(selector, (input) => input.value = "");
    await focus(selector);
    await page.keyboard.type(text);
  };
  const type = (selector: string, text: string) => fill(selector, text).then(() => going(enter));
  return {
    page,
    problems,
    all,
    texts,
    focus,
    fill,
    type,
    /** Gives the name and the value of what has the focus, and whether its top is in view. */
    async focused(id?: string) {
      const hasMoved = (id) => id ? document.activeElement.id === id : document.activeElement !== document.body;
      await until(() => page.evaluate(hasMoved, id), "the focus");
      return await page.evaluate(() => {
        const { name, id, value = null } = document.activeElement;
        const { top } = document.activeElement.getBoundingClientRect();
        return [name ?? id, value, top >= 0 && top < innerHeight];
      });
    },
    open: (path: string) => page.goto(base + path),
    reload: () => going(() => page.evaluate(() => location.reload()).catch(() => {})),
    back: () => page.evaluate(() => history.back()),
    search: (text: string) => type("#search input", text),
    async follow(selector: string, words: string) {
      await focus(selector, (await texts(selector)).indexOf(words));
      await going(enter);
    },
  };
}

/** What a visitor can do by links and forms alone. */
async function walk({ page, all, texts, type, open, reload, back, search, follow, focused, problems }) {
  await open("");
  assert.match((await texts(".warning")).join(), /stale: the last crawl finished \S+ days ago/);
  await follow("nav a", "Network");
  // Tor was first dialled on the third, and nothing ran on the second.
  assert.deepEqual(await texts("#history tbody tr > *"), [
    ...["2026-03-04", "4", "3 (75.0%)", "0 (0.0%)", "1 (25.0%)"],
    ...["2026-03-03", "3", "2 (66.7%)", "0 (0.0%)", "1 (33.3%)"],
    ...["2026-03-01", "2", "2 (100.0%)", "0 (0.0%)", "–"],
  ]);
  assert.match(
    (await all("#history .plot .series0 .line", (path) => path.getAttribute("d")))[0],
    /^M0,\d+ZM667,\d+L1000,\d+$/,
  );

  await follow("#countries .ranking a", "Germany");
  const addresses = () => texts("#roster td:first-child");
  assert.deepEqual(await addresses(), ["11.0.0.1:8333", "13.0.0.1:8333"]);
  assert.deepEqual([(await texts("#roster td:nth-child(2)"))[1], await texts("img")], [HOSTILE_AGENT, []]);
  await type("input[name=search]", "Core");
  assert.match(await page.evaluate(() => location.search), /country=DE&search=Core/);
  await reload();
  assert.deepEqual([await addresses(), await texts(".filters bdi")], [["11.0.0.1:8333"], ["Core", "Germany"]]);
  await back();
  await until(() => addresses().then(({ length }) => length === 2, () => false));
  assert.deepEqual(await texts(".filters bdi"), ["Germany"]);
  // Only a script can reset a form that the browser has kept as it was left.
  if (page.isJavaScriptEnabled()) assert.deepEqual(await all("input[name=search]", (input) => input.value), [""]);
  await all("input[name=search]", (input) => input.value = "");
  await type("input[name=at]", "2026-03-02");
  assert.deepEqual(await focused(), ["at", "2026-03-02", true]);
  await follow("#mistake a", "2026-03-01");
  assert.deepEqual(await addresses(), ["11.0.0.1:8333"]);

  await search("[2A01:4F8:0::1]:8333");
  assert.deepEqual([await texts("h1"), (await texts(".figure strong"))[0]], [["Node [2a01:4f8::1]:8333"], "Down"]);

  await follow("nav a", "Coins");
  const band = await texts("#distribution tbody td"), row = band.indexOf("1 to under 10");
  const atLeast = (satoshis: number) => FUNDED.filter(([, balance]) => balance >= satoshis).length;
  assert.deepEqual([band[row + 1], band[row + 5]].map((text) => parseInt(text)), [
    atLeast(1e8) - atLeast(1e9),
    atLeast(1e8),
  ]);
  assert.match((await texts("#distribution .note"))[0], /at block 200 \(\d{4}-/);

  await follow("#charts a", "30 days");
  assert.deepEqual(await focused(), ["charts", null, true]);

  await follow("nav a", "Rich list");
  await follow(".pager a", "Next");
  assert.deepEqual(await focused(), ["richest", null, true]);
  await type("input[name=rank]", "70");
  assert.deepEqual(await focused(), ["rank-70", null, true]);
  assert.deepEqual((await texts("#rank-70 td")).slice(0, 3), ["70", FUNDED[69][0], coins(FUNDED[69][1])]);
  await search(`bitcoin:${RICHEST[0]}?amount=1`);
  assert.equal((await texts(".figure strong"))[0], coins(RICHEST[1]));
  assert.match((await texts("#changes .copyable"))[0], /^[\da-f]{64}$/);
  await type("input[name=at]", "0");
  assert.equal((await texts(".figure strong"))[0], "0.00000000");

  await search(`${RICHEST[0]} ${FUNDED[1][0]}`);
  assert.equal((await texts(".figure strong"))[0], WALLET_BALANCE);
  await follow("#addresses a", RICHEST[0]);
  await back();
  await until(() => texts(".figure strong").then(([balance]) => balance === WALLET_BALANCE, () => false), "the wallet");
  await follow(".pager button", "Coins");
  assert.match((await texts("#coins .note"))[0], new RegExp(`worth ${WALLET_BALANCE} BTC`));
  await type("input[name=at]", "0");
  assert.equal((await texts(".figure strong"))[0], "0.00000000");
  await search(`${RICHEST[0].slice(0, -2)}qq`);
  assert.deepEqual([/not a valid address/.test(await texts(".warning")), await texts(".figure")], [true, []]);
  assert.deepEqual(problems, []);
}

async function checkReach({ page }, name: string) {
  assert.equal(
    await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth),
    0,
    name,
  );
  await page.evaluate(axe.source);
  const found = await page.evaluate(async () =>
    (await axe.run()).violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)
  );
  assert.deepEqual(found, [], name);
}

async function checkChartKeys({ page, focus, texts }) {
  await focus("#history .plot");
  await page.keyboard.press("Home");
  assert.deepEqual(await texts("#history .legend b"), ["2", "2 (100.0%)", "0 (0.0%)", "–"]);
}

/** Up and Down differ in colour, and an outage of two hours in a year is wide enough to see. */
async function checkOutage({ open, all }) {
  const colours = new Set();
  for (const node of ["11.0.0.1:8333", "[2a01:4f8::1]:8333", "12.0.0.1:8333?from=2025-04"]) {
    await open(`node/${node}`);
    colours.add((await all(".figure strong", (state) => getComputedStyle(state).color))[0]);
  }
  assert.equal(colours.size, 2);
  const seen = await all(".timeline .down", (path) => {
    path.scrollIntoView({ block: "center" });
    const { left, width, bottom } = path.getBoundingClientRect();
    return [
      width < 1,
      [-1, 1].every((aside) => document.elementFromPoint(left + width / 2 + aside, bottom - 5) === path),
    ];
  });
  assert.deepEqual(seen, [[true, true]]);
}

async function checkReport(browser, store) {
  const { written_to } = (await cli(["report", "--out", store.folder.at("report.html"), ...store.flags])).json;
  const file = await visitor(browser, `file://${written_to}`), { page, texts } = file;
  await page.setViewport({ width: 375, height: 800 });
  const shows = (output: string) => until(async () => (await texts("#roster output"))[0] === output);
  const search = async (text: string) => {
    await file.fill("#search input", text);
    await page.keyboard.press("Enter");
  };
  await file.open("");
  await shows("1–4 of 4");
  await search("germany SCRIPT");
  await shows("1–1 of 1");
  await file.reload();
  await shows("1–1 of 1");
  assert.deepEqual([await texts("#roster td:nth-child(2)"), await texts("img")], [[HOSTILE_AGENT], []]);
  await search(FUNDED[69][0]);
  await until(async () => await page.evaluate(() => location.hash) === "#rank-70");
  await until(async () => (await file.all("#rank-70", (row) => row.checkVisibility()))[0]);
  await search("mipcBbFg9gMiCh81Kj8tqqdgoZub1ZJRfn");
  await until(async () => /not among the richest.*bitcensus address mipc/.test(await texts("#mistake")));
  for (const address of ["mipcBbFg9gMiCh81Kj8tqqdgoZub1ZJRfm", "bcrt1qmv7zne0vxrx7wpq0pr8zl97ed8vu772mfrx435"]) {
    await search(address);
    await until(async () =>
      (await texts("#mistake"))[0].startsWith(`"${address}" is not a valid address. Its checksum`)
    );
  }
  await checkChartKeys(file);
  assert.deepEqual(file.problems, []);
  return file;
}

function testSite(name: string, engine, launch, flags: string[], work) {
  fullTest(`${name} (${engine})`, async () => {
    await using store = await emptyStore(engine);
    await using node = coinNode(TIPS[0]);
    await publishEverything(store, node);
    await using site = await serving([...store.flags, "--rpc-url", node.url, ...flags]);
    await using browser = await launch();
    await work({ store, site, browser });
  });
}

testSite(
  "the site and the report in Chromium, by keyboard and by axe",
  "sqlite",
  launchBrowser,
  [],
  async ({ store, site, browser }) => {
    const own = await visitor(browser, site.url), { page } = own;
    await walk(own);
    for (const [width, value] of [[1280, "light"], [320, "dark"]]) {
      await page.setViewport({ width, height: 800 });
      await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
      for (const path of [...PAGES, "nowhere", "network/nodes?at=2026-03-02", "node/nonsense"]) {
        await own.open(path);
        await checkReach(own, `/${path}, ${value}`);
      }
      await own.focus("#upload summary");
      await page.keyboard.press("Enter");
      await checkReach(own, `the upload, ${value}`);
      await (await page.$("#upload input")).uploadFile(
        store.folder.write("wallet.txt", `${RICHEST[0]}\n${FUNDED[1][0]}`),
      );
      await own.follow("#upload button", "Upload");
      assert.equal((await own.texts(".figure strong"))[0], WALLET_BALANCE);
      await checkReach(own, `a wallet, ${value}`);
    }
    await own.open("network");
    await checkChartKeys(own);
    assert.equal((await own.all("#history .legend a", (link) => link.search))[1], "?network=ipv4&at=2026-03-01");
    await own.open("coins/bands");
    assert.deepEqual(new Set(await own.all(".legend bdi", (name) => name.offsetHeight)), new Set([24]));
    await checkOutage(own);

    Deno.kill(site.pid, "SIGSTOP");
    // A page that is loading the next answers no questions, so it says this by itself.
    const said = Promise.withResolvers();
    page.on("console", (message) => said.resolve(message.text()));
    await page.evaluate(() => {
      const status = document.querySelector("#status");
      new MutationObserver(() => status.textContent && console.log(status.textContent)).observe(status, {
        childList: true,
      });
      document.querySelector("nav a[href='/coins']").click();
    });
    assert.match(await said.promise, /Waiting for the server/);
    Deno.kill(site.pid, "SIGCONT");

    await checkReach(await checkReport(browser, store), "the report");
  },
);

testSite(
  "the site in Firefox, behind nginx with a prefix",
  "postgres",
  launchFirefox,
  ["--path-prefix", "/census"],
  async ({ store, site, browser }) => {
    await using proxy = await reverseProxy(new URL("/", site.url).href);
    const own = await visitor(browser, proxy.url);
    await walk(own);
    for (const path of PAGES) {
      await own.open(path);
      const links = await own.all(
        "[href], [action]",
        (each) => each.getAttribute("href") ?? each.getAttribute("action"),
      );
      assert.deepEqual(links.filter((link) => link.startsWith("/") && !link.startsWith("/census/")), []);
    }
    await checkReport(browser, store);
  },
);

fullTest("the report searches as the site does, again and again, and its file of nodes is whole", async () => {
  await using store = await emptyStore("sqlite");
  const more = Array.from({ length: 30 }, (_, index) => [`20.0.0.${index}`, { userAgent: "=1,/btcd:0.24.2/" }]);
  await publishRounds(store, { "2026-03-01T00:00": { ...EVERYDAY_NODES, ...Object.fromEntries(more) } }, {
    geo: EVERYDAY_GEO,
  });
  const { written_to } = (await cli(["report", "--out", store.folder.at("report.html"), ...store.flags])).json;
  await using browser = await launchBrowser();
  const { page, open, fill, texts, all, back, focused, problems } = await visitor(browser, `file://${written_to}`);
  await open("");
  await until(async () => (await texts("#roster output"))[0] === "1–25 of 36");
  const search = async (text: string) => {
    await fill("#search input", text);
    await page.keyboard.press("Enter");
    assert.deepEqual(await focused("nodes"), ["nodes", null, true], text);
  };
  for (const [text, hosts] of Object.entries(EVERYDAY_SEARCHES)) {
    await search(text);
    assert.deepEqual(await texts("#roster td:first-child"), hosts.map((host) => `${host}:8333`), text);
  }
  await search("btcd");
  await search("btcd");
  await page.evaluate(() => {
    URL.createObjectURL = (file) => (globalThis.saved = file.text(), "data:,");
    HTMLAnchorElement.prototype.click = () => {};
    document.querySelector("#roster .files button").click();
  });
  const lines = (await page.evaluate("saved")).trim().split("\n");
  assert.deepEqual([lines.length, lines[1]], [31, `20.0.0.0:8333,"'=1,/btcd:0.24.2/",930000,DE,64513,"Plusnet, Inc."`]);
  await back();
  await until(async () => (await all("#search input", (input) => input.value))[0] === "2a01:4f8");
  await fill("#search input", "blah");
  await page.keyboard.press("Enter");
  await until(async () => (await all("#not-found", (help) => help.checkVisibility()))[0]);
  assert.deepEqual([await texts("#mistake"), problems], [["No node matches."], []]);
});

testSite("the site without JavaScript", "clickhouse", launchBrowser, [], async ({ site, browser }) => {
  const own = await visitor(browser, site.url);
  await own.page.setJavaScriptEnabled(false);
  await walk(own);
  for (const path of PAGES) assert.equal((await own.open(path)).status() < 400, true, path);
  await own.open("coins");
  assert.doesNotMatch((await own.texts(".warning")).join(), /cannot be shown/);
});
