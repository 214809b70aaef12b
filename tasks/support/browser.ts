import puppeteer, { type Browser } from "puppeteer-core";
import { debianProgram } from "./process.ts";

const FONTS = "fonts-dejavu-core";
const TIMEOUT_MS = 120_000;

/** Debian's Chromium, which can resolve no host but loopback. */
export async function launchBrowser(): Promise<Browser> {
  return await puppeteer.launch({
    executablePath: await debianProgram("chromium", "chromium", FONTS),
    timeout: TIMEOUT_MS,
    args: ["--no-sandbox", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** Debian's Firefox. It looks up no names, and sends all but loopback to a proxy that is not there. */
export async function launchFirefox(): Promise<Browser> {
  return await puppeteer.launch({
    browser: "firefox",
    executablePath: await debianProgram("firefox-esr", "firefox-esr", FONTS),
    timeout: TIMEOUT_MS,
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.proxy.type": 1,
      "network.proxy.socks": "127.0.0.1",
      "network.proxy.socks_port": 1,
      "network.proxy.failover_direct": false,
    },
  });
}
