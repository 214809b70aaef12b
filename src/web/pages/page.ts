/** A page is one declaration: its address, its parameters, and how to draw it. */
import type { Child } from "hono/jsx";
import type { Parameters, Values } from "../parameters.ts";
import type { Services } from "../services.ts";
import type { Visit } from "../widgets/visit.ts";

export interface Drawn {
  /** Null for the front page, which has the site's own. */
  readonly title: string | null;
  /** In place of the title. */
  readonly heading?: Child;
  readonly body: Child;
}

export interface Page<Declared extends Parameters = Parameters> {
  /** It has at most one variable part, such as `{address}`, which is `subject`. */
  readonly path: string;
  readonly query: Declared;
  draw(visit: Visit, asked: { query: Values<Declared>; subject: string; services: Services }): Promise<Drawn> | Drawn;
}

export function declarePage<Declared extends Parameters>(page: Page<Declared>): Page {
  return page as unknown as Page;
}
