import { grouped } from "../base/text.ts";

/** Markup that is safe as it is. Everything else that goes into `html` is text. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

export type Content = Html | string | number | false | null | undefined | readonly Content[];

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join("");
  return String(content === false ? "" : content ?? "").replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(parts.map((part, index) => part + markupOf(contents[index])).join(""));
}

export function percent(part: number, whole: number): string {
  const share = 100 * part / whole || 0;
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

export function utc(time: string): Html {
  return html`<time datetime="${time}">${time.slice(0, 16).replace("T", " ")} UTC</time>`;
}

/** Exact to the satoshi. */
export function bitcoins(satoshis: bigint): string {
  return `${grouped(Number(satoshis / 100_000_000n))}.${String(satoshis % 100_000_000n).padStart(8, "0")}`;
}
