/// <reference lib="dom" />
/** Runs in the page: the roster and the rich list, searched and paged. Cells are only ever set as text. */
import type { PackedRows, PageData } from "../page_data.ts";

const PAGE_ROWS = 15;

function fill(box: HTMLElement | null, { texts, rows: packed }: PackedRows): void {
  if (box === null) return;
  const [search, body, position] = [
    box.querySelector("input")!,
    box.querySelector("tbody")!,
    box.querySelector("output")!,
  ];
  const [previous, next] = box.querySelectorAll("button");
  const cellsOf = (row: PackedRows["rows"][number]): string[] =>
    row.map((cell) => typeof cell === "number" ? texts[cell]! : cell);
  let lines: string[] | undefined;
  let [found, start] = [packed, 0];

  const show = (from: number): void => {
    if (from < 0 || from >= Math.max(1, found.length)) return;
    start = from;
    body.replaceChildren();
    for (const row of found.slice(start, start + PAGE_ROWS)) {
      const line = body.insertRow();
      for (const text of cellsOf(row)) Object.assign(line.insertCell(), { textContent: text, title: text });
    }
    const [first, last, all] = [start + 1, start + body.rows.length, found.length].map((n) =>
      n.toLocaleString("en-US")
    );
    position.value = found.length === 0 ? "Nothing matches" : `${first}–${last} of ${all}`;
    // A button that is really disabled would drop the keyboard's focus.
    previous!.ariaDisabled = String(start === 0);
    next!.ariaDisabled = String(start + PAGE_ROWS >= found.length);
  };

  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    lines ??= packed.map((row) => cellsOf(row).join(" ").toLowerCase());
    found = packed.filter((_, index) => words.every((word) => lines![index]!.includes(word)));
    show(0);
  });
  previous!.addEventListener("click", () => show(start - PAGE_ROWS));
  next!.addEventListener("click", () => show(start + PAGE_ROWS));
  show(0);
}

const data: PageData = JSON.parse(document.getElementById("data")!.textContent!);
fill(document.getElementById("roster"), data.roster);
fill(document.getElementById("rich"), data.rich);
