/** Derives a question's route from its declaration. */
import { UsageError } from "../../base/errors.ts";
import { choice, integer, type Options } from "../../base/options.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { csvFormatsOf, csvOf, nextCursorOf, type Question, refusePageOfForm } from "../../queries/question.ts";
import { refuseWalletInPath } from "../parameters.ts";
import { fileNameOf, respondWithCsv } from "../responses.ts";
import type { Services } from "../services.ts";
import { replyForm } from "./reply_form.ts";
import type { RequestBody, Route, RouteRequest } from "./route.ts";

const CSV_ROWS_MAX = 100_000;

/** `limit` has no fallback, so that a CSV file can tell whether one was given. */
function parametersOf({ input, route: { pageSize }, display }: Question): Options {
  const help = `${input.limit?.help}${pageSize?.default ? ` (default: ${pageSize.default})` : ""}`;
  return {
    ...input,
    ...pageSize && { limit: integer(help, { min: 1, max: pageSize.max }) },
    ...display.rows && {
      format: choice(["json", ...csvFormatsOf(display)], "without a `limit`, a CSV file has the whole list"),
    },
  };
}

/** A file that was cut short would look whole, so it is refused unless the client asked for a page. */
function csvReply({ display }: Question, answer: object, { query, url }: RouteRequest<Options>): Response {
  const cursor = nextCursorOf(display, answer);
  if (cursor !== null && query.limit === undefined) {
    throw new UsageError("That list is too long for one reply. Give a limit, and follow each reply's Link header");
  }
  const chosen = [...url.searchParams].filter(([key, value]) => key !== "format" || value !== "csv");
  const name = fileNameOf("", url.pathname.split("/v1/").at(-1)!, ...chosen.flat());
  const response = respondWithCsv(csvOf(display, answer, query.format as string), name);
  // A file has no place for a warning or a credit, and a header holds only printable ASCII.
  for (const note of display.notes?.(answer) ?? []) {
    if (note !== undefined) response.headers.append("x-note", note.replace(/[^ -~]/g, "?"));
  }
  if (cursor === null) return response;
  const next = new URLSearchParams(url.searchParams);
  next.delete("offset");
  next.set("cursor", cursor);
  response.headers.set("link", `<?${next}>; rel="next"`);
  return response;
}

async function answerOf(question: Question, request: RouteRequest<Options>, services: Services): Promise<object> {
  const { query, subject } = request;
  const format = query.format as string | undefined;
  const isCsv = format !== undefined && format !== "json";
  refusePageOfForm(format, query);
  if (typeof subject === "string") refuseWalletInPath(subject);
  const input = { ...query, limit: query.limit ?? (isCsv ? CSV_ROWS_MAX : question.route.pageSize?.default) };
  const ask = (context: QuestionContext): Promise<object> =>
    question.answer(
      isCsv ? { ...context, limits: { ...context.limits, seriesItems: CSV_ROWS_MAX } } : context,
      input,
      subject as never,
    );
  const answer = await (question.isSlow ? services.runSlowQuery(ask) : ask(services));
  return isCsv ? csvReply(question, answer, request) : answer;
}

export function questionRoute(question: Question, body?: RequestBody): Route {
  const { id, path, group, cost, keys } = question.route;
  return {
    id,
    path,
    group,
    cost,
    summary: `Gives ${question.summary}`,
    query: parametersOf(question),
    body,
    reply: replyForm(question.output, keys),
    isSlow: question.isSlow,
    version: question.version as Route["version"],
    answer: (request, services) => answerOf(question, request, services),
  };
}
