/** Draws the boxes that pages are made of. */
import type { Child } from "hono/jsx";
import type { Value } from "../../store/declaration.ts";
import { csvText } from "../../queries/export/csv.ts";
import { fileNameOf } from "../responses.ts";
import { Link } from "./text.tsx";
import { type Markup, useVisit } from "./visit.ts";

export interface CardProps {
  readonly id: string;
  readonly title: string;
  /** The note says what the card's figures mean, and when they hold. */
  readonly note?: Child;
  readonly wide?: boolean;
  /** Gives the card's figures for download. The first row has the column names. */
  readonly csv?: () => readonly (readonly Value[])[];
  /** Says what the figures are of, such as a block or a period. The file's name has this after the title. */
  readonly scope?: string;
  /** The title links to this path. */
  readonly page?: string;
  /** These links take the place of `csv` where a file holds more than the card shows. */
  readonly files?: Child;
  readonly children?: Child;
}

export function Card({ id, title, note, wide, csv, scope = "", page, files, children }: CardProps): Markup {
  const visit = useVisit();
  const Heading = visit.isFile ? "h3" : "h2";
  const name = fileNameOf(title, scope);
  const href = csv && visit.download(id, { name, csv: () => csvText(csv()) });
  return (
    <section id={id} class={wide ? "card wide" : "card"} tabindex={-1}>
      <header>
        <Heading>
          <Link to={page}>{title}</Link>
        </Heading>
        {href && <a href={href} download={`${name}.csv`} aria-label={`CSV of ${title}`}>CSV</a>}
        {files && <span class="files">{files}</span>}
      </header>
      {children}
      {note && <p class="note">{note}</p>}
    </section>
  );
}

export function Cards({ children }: { children: Child }): Markup {
  return <div class="cards">{children}</div>;
}

/** `state` is a class that gives the figure its colour. */
export function Figure({ label, state, children }: { label: Child; state?: string; children: Child }): Markup {
  return (
    <div class="figure">
      <strong class={state}>{children}</strong> <span>{label}</span>
    </div>
  );
}

export function Figures({ children }: { children: Child }): Markup {
  return <div class="figures">{children}</div>;
}

/** A pair whose value is null is left out. */
export function Facts({ pairs }: { pairs: readonly (readonly [name: string, value: Child])[] }): Markup {
  const known = pairs.filter(([, value]) => (value ?? null) !== null);
  return (
    <dl>
      {known.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
