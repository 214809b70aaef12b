/** A route of the API is one declaration, from which come its handler and its part of /openapi.json. */
import type * as z from "zod";
import type { Options, Values } from "../../base/options.ts";
import type { Cost } from "../../queries/question.ts";
import type { Parameters } from "../parameters.ts";
import type { Services } from "../services.ts";
import type { ReplyForm } from "./reply_form.ts";

export interface RouteRequest<Declared extends Options> {
  readonly query: Values<Declared>;
  /** The subject is the path's variable part, decoded, or what the body gives instead. */
  readonly subject: string;
  readonly url: URL;
  /** Gives the address at which the client reaches the site, with no final slash. */
  base(): string;
}

export interface RequestBody {
  readonly schema: z.ZodType;
  parse(text: string): { subject: unknown; parameters: Parameters };
}

export interface Route<Declared extends Options = Options> {
  /** Names the method in a generated client. */
  readonly id: string;
  /** The path has at most one variable part, such as `{address}`. */
  readonly path: string;
  readonly group: string;
  readonly summary: string;
  readonly query: Declared;
  /** A route that copies another service's ignores unknown parameters, as that one does. */
  readonly ignoresUnknown?: true;
  /** A route with a body is a POST. */
  readonly body?: RequestBody;
  /** Gives the form of a JSON reply, or the media type of any other. */
  readonly reply: ReplyForm | string;
  readonly cost: Cost;
  /** The route works through `Services.runSlowQuery`, and so has a longer deadline. */
  readonly isSlow?: true;
  /** The reply is cached while this stays the same, and is not cached if it is undefined. */
  version?(services: Services, subject: string): Promise<string | undefined>;
  answer(request: RouteRequest<Declared>, services: Services): Promise<object | string | Response>;
}

export function declareRoute<Declared extends Options>(route: Route<Declared>): Route {
  return route as unknown as Route;
}
