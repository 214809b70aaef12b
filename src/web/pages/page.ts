/** A page is one declaration: its address, its parameters, and how to draw it. */
import type { Child } from "hono/jsx";
import type { Options, Values } from "../../base/options.ts";
import type { Services } from "../services.ts";
import type { Visit } from "../widgets/visit.ts";

export interface PageContent {
  /** The title is null for the front page, which uses the site's title. */
  readonly title: string | null;
  /** The page shows this as its heading, instead of the title. */
  readonly heading?: Child;
  /** Gives the page's main figure in a sentence, for the preview of a link that is shared. */
  readonly summary?: string;
  /** A page of the past gives its date, which its links then keep. */
  readonly date?: string;
  readonly body: Child;
}

export interface PageRequest<Declared extends Options> {
  readonly query: Values<Declared>;
  readonly subject: string;
  readonly services: Services;
  /** This is the address at which the visitor reaches the site, with no final slash. */
  readonly base: string;
}

export interface Page<Declared extends Options = Options> {
  /** The path has at most one variable part, such as `{address}`, whose value is `subject`. */
  readonly path: string;
  readonly query: Declared;
  /** The page is never cached, and is drawn even if the store cannot be read. */
  readonly isLive?: true;
  /** Draws the page with its fields and without its figures, for a visitor who has made a mistake in one. */
  drawForms?(subject: string, visit: Visit): PageContent;
  draw(visit: Visit, request: PageRequest<Declared>): Promise<PageContent> | PageContent;
}

export function declarePage<Declared extends Options>(page: Page<Declared>): Page {
  return page as unknown as Page;
}
