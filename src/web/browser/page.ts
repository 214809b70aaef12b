/**
 * Adds what a page gains with JavaScript: copy buttons, a readout of a chart's values, a notice of a slow server, and
 * progress that keeps itself up to date.
 */
/// <reference lib="dom" />

const SLOW_MS = { slow: 1500, hung: 25_000 };
const REFRESH_MS = 10_000;
const status = document.querySelector("#status")!;

function addCopyButtons(): void {
  for (const holder of document.querySelectorAll(".copyable:not(:has(button))")) {
    const text = holder.textContent;
    const button = document.createElement("button");
    button.ariaLabel = "Copy";
    button.title = "Copy";
    button.onclick = async () => {
      // A page that is not served over TLS has no clipboard, and there the text is left selected.
      getSelection()!.selectAllChildren(holder);
      await navigator.clipboard?.writeText(text);
      button.ariaLabel = navigator.clipboard ? "Copied" : "Selected";
    };
    button.onblur = () => button.ariaLabel = "Copy";
    holder.append(button);
  }
}

/** A pointer or the arrow keys choose a row of the chart's table, whose values are then shown in the legend. */
function addReadout(plot: HTMLElement): void {
  const card = plot.closest(".card")!;
  const rows = [...card.querySelectorAll<HTMLTableRowElement>("tr[data-x]")].reverse();
  const legend = card.querySelector(".legend")!;
  const when = document.createElement("li");
  const values = Array.from(legend.children, (item) => item.appendChild(document.createElement("b")));
  const links = Array.from(
    legend.querySelectorAll("a[href^='/']"),
    (link) => ({ link, own: link.getAttribute("href")! }),
  );
  let chosen = 0;
  const choose = (index: number): void => {
    chosen = Math.max(0, Math.min(rows.length - 1, index));
    const [head, ...cells] = Array.from(rows[chosen]!.cells, (cell) => cell.textContent);
    when.textContent = head!;
    values.forEach((value, line) => value.textContent = cells[line]!);
    // A legend's link lists the nodes of the date whose value it stands beside, if that list is kept.
    const at = URL.parse(rows[chosen]!.querySelector("a")?.href ?? "")?.searchParams.get("at");
    for (const { link, own } of links) {
      const url = new URL(own, location.href);
      url.searchParams.set("at", at ?? "");
      if (at) link.setAttribute("href", url.pathname + url.search);
      else link.removeAttribute("href");
    }
    plot.style.setProperty("--x", `${Number(rows[chosen]!.dataset.x) / 10}%`);
    plot.ariaValueNow = String(chosen);
    const readings = values.map((value) => `${value.previousElementSibling!.textContent} ${value.textContent}`);
    plot.ariaValueText = `${head}: ${readings.join(", ")}`;
  };
  legend.prepend(when);
  Object.assign(plot, { role: "slider", tabIndex: 0, ariaValueMin: "0", ariaValueMax: String(rows.length - 1) });
  const chooseNearest = ({ clientX }: PointerEvent): void => {
    const { left, width } = plot.getBoundingClientRect();
    const distances = rows.map((row) => Math.abs(Number(row.dataset.x) - 1000 * (clientX - left) / width));
    choose(distances.indexOf(Math.min(...distances)));
  };
  plot.onpointerdown = chooseNearest;
  plot.onpointermove = chooseNearest;
  plot.onkeydown = (event) => {
    const index = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: Infinity }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    choose(index);
  };
  choose(Infinity);
}

function watchForSlowServer(): void {
  let timers: ReturnType<typeof setTimeout>[] = [];
  const stop = (): void => {
    timers.forEach(clearTimeout);
    status.textContent = "";
  };
  const start = (): void => {
    stop();
    timers = [
      setTimeout(() => status.textContent = "Waiting for the server…", SLOW_MS.slow),
      setTimeout(
        () => status.textContent = "The server has not answered. It may be down; try again later.",
        SLOW_MS.hung,
      ),
    ];
  };
  addEventListener("submit", ({ submitter }) => {
    // A download leaves the page as it is, so nothing would clear the notice.
    if (!(submitter as HTMLButtonElement | null)?.value.includes("download=")) start();
  });
  addEventListener("click", (event) => {
    const isPlain = !event.ctrlKey && !event.metaKey && !event.shiftKey && !event.altKey;
    if (isPlain && (event.target as Element).closest("a[href^='/']:not([download], .files a)")) start();
  });
  // The Back button may restore this page from the browser's cache, so the notice is cleared on leaving.
  addEventListener("pagehide", stop);
}

/** The search box has one line, so a pasted file would lose the line breaks that end its comments. */
function keepPastedLines(form: HTMLFormElement): void {
  const withoutSpaces = (text: string): string => text.replace(/\s/g, "");
  let pasted = "";
  form.onpaste = ({ clipboardData }) => pasted = clipboardData?.getData("text") ?? "";
  form.onformdata = ({ formData }) => {
    if (pasted !== "" && withoutSpaces(pasted) === withoutSpaces(formData.get("q") as string)) {
      formData.set("q", pasted);
    }
  };
}

/** Reloads a page that shows a job's progress, unless the visitor is typing, selecting or using the keyboard. */
function refreshWhenIdle(): void {
  setInterval(() => {
    const isBusy = document.activeElement !== document.body || getSelection()!.type === "Range" ||
      [...document.querySelectorAll("input")].some(({ value, defaultValue }) => value !== defaultValue);
    if (!isBusy && !document.hidden) location.reload();
  }, REFRESH_MS);
}

// The Back button may restore a page as it was left, with text in its fields that its figures are not for.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) document.querySelectorAll<HTMLFormElement>("form.controls").forEach((form) => form.reset());
});
addCopyButtons();
addEventListener("rows-drawn", addCopyButtons);
document.querySelectorAll<HTMLElement>(".plot").forEach(addReadout);
const search = document.querySelector<HTMLFormElement>("#search[action]");
if (search !== null) {
  watchForSlowServer();
  keepPastedLines(search);
}
if (document.querySelector("[data-refresh]") && location.pathname.search(/\/search$/) < 0) refreshWhenIdle();
