/** The parts that the page's sections are built of. */
import { grouped } from "../base/text.ts";
import { type Content, type Html, html, percent } from "./html.ts";

const RANKED_MAX = 12;

export function card(title: string, note: Content, body: Content, { wide = false } = {}): Html {
  return html`<div class="card ${wide && "wide"}"><h3>${title}</h3>${body}<p class="note">${note}</p></div>`;
}

export function figure(value: Content, label: Content): Html {
  return html`<div class="figure"><strong>${value}</strong><span>${label}</span></div>`;
}

export function warning(text: Content): Html {
  return html`<p class="warning">${text}</p>`;
}

export function notRun(what: string, command: string): Html {
  return html`<p class="empty">There is no ${what} yet. Run <code>bitcensus ${command}</code></p>`;
}

export function table(label: string, head: readonly string[], rows: readonly (readonly Content[])[]): Html {
  const line = ([first, ...rest]: readonly Content[]): Html =>
    html`<tr><th scope="row">${first}</th>${rest.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  const heads = head.map((name) => html`<th scope="col">${name}</th>`);
  return html`
    <div class="scroll" role="group" aria-label="${label}" tabindex="0">
      <table class="numbers">
        <thead>
          <tr>${heads}</tr>
        </thead>
        <tbody>${rows.map(line)}</tbody>
      </table>
    </div>
  `;
}

/** Counts as bars, in the order given, each with its share of `whole`. Those past the first dozen are named in a last line. */
export function ranking(counts: readonly (readonly [string, number])[], whole: number): Html {
  if (counts.length === 0) return html`<p class="empty">None</p>`;
  const largest = Math.max(...counts.slice(0, RANKED_MAX).map(([, count]) => count));
  const bar = ([name, count]: readonly [string, number]): Html =>
    html`
      <li
        style="--bar: ${(100 * count / largest).toFixed(1)}%"><bdi title="${name}">${name}</bdi><b>${grouped(
          count,
        )}</b><span>${percent(count, whole)}</span></li>
    `;
  const more = counts.length - RANKED_MAX;
  return html`<ol class="ranking">${counts.slice(0, RANKED_MAX).map(bar)}</ol>${
    more > 0 && html`<p class="note">and ${grouped(more)} more</p>`
  }`;
}

/** The page's script fills it, a page at a time. */
export function pagedTable(id: string, label: string, head: readonly string[]): Html {
  return html`
    <div id="${id}" class="paged">
      <label>${label} <input type="search" autocomplete="off" spellcheck="false"></label>
      <div class="scroll" role="group" aria-label="Results" tabindex="0">
        <table>
          <thead>
            <tr>${head.map((name) => html`<th scope="col">${name}</th>`)}</tr>
          </thead>
          <tbody></tbody>
        </table>
      </div>
      <div class="pager"><output></output><button type="button">Previous</button><button type="button">Next</button></div>
    </div>
  `;
}
