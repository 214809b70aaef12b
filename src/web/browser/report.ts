/** Runs the HTML report's search, by the site's own rules, and moves the view and the focus with the URL's fragment. */
/// <reference lib="dom" />
import { base58, bech32, bech32m } from "@scure/base";
import { ADDRESS_LENGTH_MAX, invalidAddressMessage } from "../../bitcoin/address_mistakes.ts";
import { isSecret, isWallet, looksLikeAddress, pastedAddress } from "../../bitcoin/pasted.ts";
import { commandLine, splitAtCommand } from "../command_line.ts";
import { heightIn } from "../search/text.ts";
import { drawRoster, element, findRows, rosterHash } from "./roster.ts";

const form = document.querySelector<HTMLFormElement>("#search")!;
const input = form.querySelector("input")!;
const notFound = document.querySelector<HTMLElement>("#not-found")!;
const store = JSON.parse(document.querySelector<HTMLElement>("#store")!.dataset.naming!);

/** Shows a message by the search box, or with none takes the last away. */
function say(message?: string): void {
  const { text, words } = splitAtCommand(message ?? "");
  const end = words === undefined ? "." : element("code", {}, commandLine(words, store));
  notFound.hidden = message === undefined;
  notFound.querySelector("#mistake")!.replaceChildren(text, end);
  input.ariaInvalid = message === undefined ? null : "true";
}

function followHash(): void {
  const [, id = "", query] = /^#([\w-]*)\??(.*)$/.exec(location.hash) ?? [];
  const filters = id === "nodes" ? Object.fromEntries(new URLSearchParams(query)) : {};
  drawRoster(filters);
  say();
  if (!id.startsWith("rank-")) input.value = filters.search ?? "";
  const target = document.getElementById(id);
  if (target === null) return;
  target.closest("details")?.setAttribute("open", "");
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

/** A browser does nothing when it is sent to the fragment that it is already at. */
function goTo(hash: string): void {
  if (location.hash === hash) followHash();
  else location.hash = hash;
}

async function hasValidChecksum(address: string): Promise<boolean> {
  if (address.length > ADDRESS_LENGTH_MAX) return false;
  if (bech32.decodeUnsafe(address) ?? bech32m.decodeUnsafe(address)) return true;
  const bytes = await Promise.try(() => base58.decode(address)).catch(() => undefined);
  if (bytes === undefined) return false;
  const digest = await crypto.subtle.digest("SHA-256", await crypto.subtle.digest("SHA-256", bytes.slice(0, -4)));
  return new Uint8Array(digest, 0, 4).join() === bytes.slice(-4).join();
}

async function findAddress(address: string): Promise<void> {
  if (!await hasValidChecksum(address)) return say(invalidAddressMessage(address, JSON.stringify));
  const held = [...document.querySelectorAll("#richest .copyable")]
    .find(({ textContent }) => [address, address.toLowerCase()].includes(textContent));
  if (held !== undefined) goTo(`#${held.closest("tr")!.id}`);
  else say(`That is not among the richest addresses, the only ones in this file. Run: bitcensus address ${address}`);
}

/** Words that match no node may be a secret that was pasted by mistake, so they stay out of the URL. */
async function find(text: string): Promise<void> {
  if (isSecret(text)) return say("That looks like a private key or a recovery phrase, and was not used");
  if (isWallet(text)) return say("This file cannot look up a wallet. For a site that can, run: bitcensus serve");
  if (looksLikeAddress(text)) return await findAddress(pastedAddress(text));
  const { found, note } = findRows({ search: text });
  if (found.length > 0) goTo(rosterHash({ search: text }));
  else if (heightIn(text) === undefined) say(["No node matches", note].filter(Boolean).join(". "));
  else say("No node matches, and this file has the coins of one block only. For any other, run: bitcensus serve");
}

form.onsubmit = (event) => {
  event.preventDefault();
  find(input.value.trim());
};
addEventListener("click", ({ target }) => {
  if ((target as Element).closest("a")?.getAttribute("href") === location.hash) followHash();
});
addEventListener("hashchange", followHash);
followHash();
