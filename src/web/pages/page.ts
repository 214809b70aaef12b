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
  readonly body: Child;
}

export interface Page<Declared extends Options = Options> {
  /** The path has at most one variable part, such as `{address}`, whose value is `subject`. */
  readonly path: string;
  readonly query: Declared;
  /** The page is never cached, and is drawn even if the store cannot be read. */
  readonly isLive?: true;
  draw(
    visit: Visit,
    request: { query: Values<Declared>; subject: string; services: Services },
  ): Promise<PageContent> | PageContent;
}

export function declarePage<Declared extends Options>(page: Page<Declared>): Page {
  return page as unknown as Page;
}
