/** Draws the boxes that pages are made of. */
import type { Child } from "hono/jsx";
import type { Value } from "../../store/declaration.ts";
import { csvText } from "../../queries/export/csv.ts";
import { type Markup, useVisit } from "./visit.ts";

export interface CardProps {
  readonly id: string;
  readonly title: string;
  /** The note says what the card's figures mean, and when they hold. */
  readonly note?: Child;
  readonly wide?: boolean;
  /** Gives the card's figures for download. The first row has the column names. */
  readonly csv?: () => readonly (readonly Value[])[];
  /** These links take the place of `csv` where a file holds more than the card shows. */
  readonly files?: Child;
  readonly children?: Child;
}

export function Card({ id, title, note, wide, csv, files, children }: CardProps): Markup {
  const visit = useVisit();
  const Heading = visit.isFile ? "h3" : "h2";
  const href = csv && visit.download(id, () => csvText(csv()));
  return (
    <section id={id} class={wide ? "card wide" : "card"}>
      <header>
        <Heading>{title}</Heading>
        {href && <a href={href} download={`${id}.csv`} aria-label={`CSV of ${title}`}>CSV</a>}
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

export function Figure({ label, children }: { label: Child; children: Child }): Markup {
  return (
    <div class="figure">
      <strong>{children}</strong> <span>{label}</span>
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
