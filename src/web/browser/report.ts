/**
 * Runs the HTML report's list of nodes and its search. Their state is in the URL's fragment, so that it survives a
 * reload and the Back button.
 */
/// <reference lib="dom" />
import type * as pasted from "../../bitcoin/pasted.ts";
import type * as nodeSearch from "../../queries/nodes/search.ts";

// The report puts those two modules before this one, in the same script.
declare const isSecret: typeof pasted.isSecret;
declare const isWallet: typeof pasted.isWallet;
declare const looksLikeAddress: typeof pasted.looksLikeAddress;
declare const pastedAddress: typeof pasted.pastedAddress;
declare const matcherOf: typeof nodeSearch.matcherOf;

export interface PackedRoster {
  readonly facts: readonly nodeSearch.Facts[];
  readonly otherNames: readonly string[];
  readonly texts: readonly string[];
  /** A row's `cells` are indexes into `texts`, and its `facts` are indexes into `facts`. */
  readonly rows: readonly (readonly [address: string, cells: readonly number[], facts: readonly number[]])[];
}

const PAGE_SIZE = 25;
const card = document.querySelector("#roster");
const roster = card ? await unpacked(card.querySelector("#roster-data")!.textContent) : undefined;
const status = document.querySelector("#status")!;

function unpacked(base64: string): Promise<PackedRoster> {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: object,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawRoster({ facts, otherNames, texts, rows }: PackedRoster, query: Record<string, string>): void {
  const { page: wanted, ...filters } = query;
  const { search = "", ...named } = filters;
  const tags = Object.entries(named).map(([name, value]) =>
    `${name === "version" ? "client_version" : name}=${value.toLowerCase()}`
  );
  const matches = matcherOf(facts, { search, tags, otherNames });
  const found = rows.filter(([address, , facts]) => matches({ address, facts }));
  const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
  const page = Math.max(1, Math.min(pages, Math.floor(Number(wanted)) || 1));
  const first = (page - 1) * PAGE_SIZE;
  const heads = [...card!.querySelectorAll("th")];
  const shown = found.slice(first, first + PAGE_SIZE);
  card!.querySelector("tbody")!.replaceChildren(...shown.map(([address, cells]) => {
    const contents = [
      element("span", { className: "copyable" }, address),
      ...cells.map((index) => element("bdi", {}, texts[index]!)),
    ];
    return element(
      "tr",
      {},
      ...heads.map((head, column) => {
        const cell = element("td", { className: head.className }, contents[column]!);
        cell.dataset.label = head.textContent;
        return cell;
      }),
    );
  }));
  const hashOf = (other: Record<string, string>): string => `#nodes?${new URLSearchParams(other)}`;
  card!.querySelector(".filters")!.replaceChildren(
    ...Object.entries(filters).map(([name, value]) => {
      const { [name]: _, ...rest } = filters;
      return element("li", {}, `${name}: ${value} `, element("a", { href: hashOf(rest) }, "remove"));
    }),
  );
  const toPage = (other: number): string => hashOf({ ...filters, page: String(other) });
  const links = Object.entries({ First: 1, Previous: page - 1, Next: page + 1, Last: pages })
    .filter(([, other]) => other >= 1 && other <= pages && other !== page)
    .map(([words, other]) => element("a", { href: toPage(other) }, words));
  const jump = element("input", {
    type: "number",
    min: 1,
    max: pages,
    value: page,
    onchange: () => location.hash = toPage(jump.valueAsNumber),
  });
  const count = (value: number): string => value.toLocaleString("en-US");
  card!.querySelector(".pager")!.replaceChildren(
    element(
      "output",
      {},
      found.length === 0
        ? "No node matches."
        : `${count(first + 1)}–${count(first + shown.length)} of ${count(found.length)}`,
    ),
    ...links,
    ...pages > 1 ? [element("label", {}, `Page, of ${count(pages)}`, jump)] : [],
  );
  dispatchEvent(new Event("rows-drawn"));
}

function followHash(): void {
  const [, id, query] = /^#([\w-]*)\??(.*)$/.exec(location.hash) ?? [];
  if (roster !== undefined) drawRoster(roster, id === "nodes" ? Object.fromEntries(new URLSearchParams(query)) : {});
  const target = document.getElementById(id ?? "");
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
}

/** Words that match no node may be a secret that was pasted by mistake, so they stay out of the URL. */
function findNodes(search: string): void {
  const matches = roster && matcherOf(roster.facts, { search, tags: [], otherNames: roster.otherNames });
  if (roster?.rows.some(([address, , facts]) => matches!({ address, facts }))) {
    location.hash = `#nodes?${new URLSearchParams({ search })}`;
  } else status.textContent = "No node matches.";
}

function find(text: string): void {
  status.textContent = "";
  if (isSecret(text)) status.textContent = "That looks like a private key or a recovery phrase, and was not used.";
  else if (isWallet(text)) status.textContent = "This file cannot look up a wallet. Run: bitcensus address";
  else if (!looksLikeAddress(text)) findNodes(text.trim());
  else {
    const spellings = [pastedAddress(text), pastedAddress(text).toLowerCase()];
    const held = [...document.querySelectorAll("#richest .copyable")].find(({ textContent }) =>
      spellings.includes(textContent)
    );
    location.hash = held?.closest("tr")?.id ?? "main";
    if (held === undefined) {
      status.textContent =
        "That is not among the richest addresses, the only ones in this file. Run: bitcensus address";
    }
  }
}

const form = document.querySelector<HTMLFormElement>("#search")!;
form.onsubmit = (event) => {
  event.preventDefault();
  find(form.querySelector("input")!.value);
};
addEventListener("hashchange", followHash);
followHash();
