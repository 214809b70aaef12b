/** Draws the HTML report's list of nodes. Its filters and page are in the URL's fragment, so Back and reload keep them. */
/// <reference lib="dom" />
import { type Facts, type KnownNames, matcherOf, noGeoDataNote, type Search } from "../../queries/nodes/search.ts";

export interface PackedRoster {
  readonly facts: readonly Facts[];
  readonly known: KnownNames;
  readonly csvHead: string;
  readonly cells: readonly (readonly [shown: string, inCsv: string])[];
  /** A row's `cells` and `facts` are indexes into those lists. */
  readonly rows: readonly (readonly [address: string, cells: readonly number[], facts: readonly number[]])[];
}

type Filters = Readonly<Record<string, string>>;

const PAGE_SIZE = 25;
const card = document.querySelector("#roster");
const roster = card ? await unpacked(card.querySelector("#roster-data")!.textContent) : undefined;

function unpacked(base64: string): Promise<PackedRoster> {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: object,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const rosterHash = (filters: Filters): string => `#nodes?${new URLSearchParams(filters)}`;

/** If no node matches, the note may say why. */
export function findRows({ search = "", ...named }: Filters): { found: PackedRoster["rows"]; note?: string } {
  if (roster === undefined) return { found: [] };
  const tags = Object.entries(named).map(([name, value]) =>
    `${name === "version" ? "client_version" : name}=${value.toLowerCase()}`
  );
  const request: Search = { search, tags, known: roster.known };
  const matches = matcherOf(roster.facts, request);
  const found = roster.rows.filter(([address, , facts]) => matches({ address, facts }));
  return { found, note: found.length === 0 ? noGeoDataNote(roster.facts, request) : undefined };
}

function drawRows(rows: PackedRoster["rows"]): void {
  const heads = [...card!.querySelectorAll("th")];
  card!.querySelector("tbody")!.replaceChildren(...rows.map(([address, own]) => {
    const contents = [
      element("span", { className: "copyable" }, address),
      ...own.map((index) => element("bdi", {}, roster!.cells[index]![0])),
    ];
    const cells = heads.map((head, column) => {
      const cell = element("td", { className: head.className }, contents[column]!);
      cell.dataset.label = head.textContent;
      return cell;
    });
    return element("tr", {}, ...cells);
  }));
  dispatchEvent(new Event("rows-drawn"));
}

function drawPagers(filters: Filters, { page, pages, total }: { page: number; pages: number; total: number }): void {
  const count = (value: number): string => value.toLocaleString("en-US");
  const toPage = (other: number): string => rosterHash({ ...filters, page: String(other) });
  const shown = `${count((page - 1) * PAGE_SIZE + 1)}–${count(Math.min(total, page * PAGE_SIZE))} of ${count(total)}`;
  const pagers = card!.querySelectorAll(".pager");
  for (const pager of pagers) {
    const links = Object.entries({ First: 1, Previous: page - 1, Next: page + 1, Last: pages })
      .filter(([, other]) => other >= 1 && other <= pages && other !== page)
      .map(([words, other]) => element("a", { href: toPage(other) }, words));
    pager.replaceChildren(element("output", {}, total === 0 ? "No node matches." : shown), ...links);
  }
  const jump = element("input", { type: "number", min: 1, max: pages, value: page });
  jump.onchange = () => location.hash = toPage(jump.valueAsNumber);
  if (pages > 1) pagers[0]!.append(element("label", {}, `Page, of ${count(pages)}`, jump));
}

/** The file has every node that matches, on any page. */
function offerFile(filters: Filters, found: PackedRoster["rows"]): void {
  const button = card!.querySelector<HTMLButtonElement>(".files button")!;
  button.onclick = () => {
    const lines = found.map(([address, own]) => [address, ...own.map((index) => roster!.cells[index]![1])].join());
    const file = new Blob([[roster!.csvHead, ...lines, ""].join("\n")], { type: "text/csv" });
    const name = ["nodes", button.dataset.day, ...Object.entries(filters).flat()].join("-").replace(/[^\w.]+/g, "-");
    element("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
  };
}

export function drawRoster({ page: wanted, ...filters }: Filters): void {
  if (card === null) return;
  const { found } = findRows(filters);
  const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
  const page = Math.max(1, Math.min(pages, Math.floor(Number(wanted)) || 1));
  drawRows(found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE));
  drawPagers(filters, { page, pages, total: found.length });
  offerFile(filters, found);
  card.querySelector(".filters")!.replaceChildren(
    ...Object.entries(filters).map(([name, value]) => {
      const { [name]: _, ...rest } = filters;
      return element("li", {}, `${name}: ${value} `, element("a", { href: rosterHash(rest) }, "remove"));
    }),
  );
}
