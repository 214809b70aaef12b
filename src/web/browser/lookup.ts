/// <reference lib="dom" />
/** Runs in the page: an address's totals, from the server if there is one, else from the rich list in the file. */
import type { PageData } from "../page_data.ts";

type Answer = string | readonly (readonly [label: string, value: string])[];

function bitcoins(satoshis: bigint): string {
  return `${(satoshis / 100_000_000n).toLocaleString("en-US")}.${String(satoshis % 100_000_000n).padStart(8, "0")} BTC`;
}

async function askServer(address: string): Promise<Answer> {
  const response = await fetch(`v1/address/${encodeURIComponent(address)}`);
  // A lifetime total can pass 2^53, so numbers are read from their digits.
  const reply = JSON.parse((await response.text()).replace(/(?<!\\)":(\d+)/g, '":"$1"'));
  if (!response.ok) return reply.error;
  const count = (digits: string): string => Number(digits).toLocaleString("en-US");
  if (!reply.used) return `No transaction through block ${count(reply.indexedHeight)} touches this address.`;
  return [
    ["Balance", bitcoins(BigInt(reply.confirmedSat))],
    ["Received", bitcoins(BigInt(reply.totalReceivedSat))],
    ["Sent", bitcoins(BigInt(reply.totalSentSat))],
    ["Transactions", count(reply.txCount)],
    ["First and last block", `${count(reply.firstSeen?.height)} – ${count(reply.lastActivity?.height)}`],
    ["As of block", count(reply.indexedHeight)],
  ];
}

function askFile(address: string, { rich }: PageData): Answer {
  const row = rich.rows.find(([, listed]) => listed === address || String(listed).toUpperCase() === address);
  if (row === undefined) return `It is not in this file's rich list. To look it up, run: bitcensus address ${address}`;
  const heads = document.querySelectorAll("#rich th");
  return row.map((cell, column) => [heads[column]!.textContent!, String(cell)] as const).filter((_, column) =>
    column !== 1
  );
}

function element(tag: string, ...children: (string | Node)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

document.getElementById("lookup")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const input = document.querySelector<HTMLInputElement>("#lookup input")!;
  const [address, found] = [input.value.trim(), document.getElementById("found")!];
  const data: PageData = JSON.parse(document.getElementById("data")!.textContent!);
  found.replaceChildren();
  const answer = data.live
    ? await askServer(address).catch(() => "The server did not answer.")
    : askFile(address, data);
  // A late answer must not stand under another address.
  if (input.value.trim() !== address) return;
  found.replaceChildren(
    typeof answer === "string"
      ? element("p", answer)
      : element("dl", ...answer.map(([label, value]) => element("div", element("dt", label), element("dd", value)))),
  );
});
