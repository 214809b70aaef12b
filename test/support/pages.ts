/** Reads what a page shows out of its HTML. */
const ENTITIES = { amp: "&", quot: '"', lt: "<", gt: ">", "#39": "'" };

const decoded = (html: string) => html.replace(/&(amp|quot|lt|gt|#39);/g, (_, name) => ENTITIES[name]);
export const textOf = (html: string) => decoded(html.replace(/<[^>]*>/g, ""));
export const allIn = (html: string, pattern: RegExp) => Array.from(html.matchAll(pattern), ([, part]) => textOf(part));

/** Wraps a page, or a part of one. */
export function view(html: string) {
  const links = Array.from(
    html.matchAll(/<a [^>]*?href="([^"]*)"[^>]*>(.*?)<\/a>/gs),
    ([, href, words]) => [textOf(words), decoded(href)],
  );
  return {
    html,
    text: textOf(html),
    links,
    figures: allIn(html, /<strong[^>]*>(.*?)<\/strong>/g),
    rows: Array.from(
      html.replace(/<thead.*?<\/thead>/gs, "").matchAll(/<tr.*?<\/tr>/gs),
      ([row]) => allIn(row, /<t[dh][^>]*>(.*?)<\/t[dh]>/gs),
    ),
    link: (words: string) => links.find(([own]) => own === words)?.[1],
    card: (id: string) => view(new RegExp(`<section id="${id}".*?</section>`, "s").exec(html)![0]),
    field: (name: string) =>
      decoded(new RegExp(`<input(?![^>]*hidden)[^>]* name="${name}"(?: value="([^"]*)")?`).exec(html)![1] ?? ""),
    get mistake() {
      return view(/<p class="warning" id="mistake">.*?<\/p>/s.exec(html)![0]);
    },
  };
}

/** Opens pages and submits forms as a browser would. */
export function browsing(site) {
  const open = async (path: string, request?: RequestInit) => {
    const { status, headers, text } = await site.get(path, { headers: { accept: "text/html" }, ...request });
    return Object.assign(view(/<body.*<\/footer>/s.exec(text)?.[0] ?? ""), { status, headers, whole: text });
  };
  const submit = (path: string, fields) =>
    open(path, { method: "POST", body: new URLSearchParams(fields), redirect: "manual" });
  const download = async (path: string) => {
    const { headers, text } = await site.get(path);
    const name = /filename="(.*)"/.exec(headers.get("content-disposition"))![1];
    return { name, lines: text.trim().split("\n") };
  };
  return { open, submit, download };
}
