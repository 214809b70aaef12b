import puppeteer, { type Browser } from "puppeteer-core";
import { findProgram, installDebianPackages } from "./process.ts";

/** Debian's Chromium, which can resolve no host but loopback. */
export async function launchBrowser(): Promise<Browser> {
  if (findProgram("chromium") === undefined) await installDebianPackages("chromium", "fonts-dejavu-core");
  return await puppeteer.launch({
    executablePath: findProgram("chromium"),
    timeout: 120_000,
    args: ["--no-sandbox", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}
