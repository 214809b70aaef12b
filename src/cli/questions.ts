/** Derives a question's command from its declaration. */
import { ask, optionsOf } from "../app/ask.ts";
import { UsageError } from "../base/errors.ts";
import { choice, flagOf, type Options, type Values } from "../base/options.ts";
import { QUESTIONS } from "../queries/catalog.ts";
import { refuseYearOrHeight } from "../queries/moments.ts";
import type { PageRequest } from "../queries/paging.ts";
import { csvFormatsOf, csvOf, nextCursorOf, type Question, refusePageOfForm } from "../queries/question.ts";
import { SERIES_LIST } from "../queries/series/list.ts";
import { SERIES } from "../queries/series/series.ts";
import { type Command, type CommandContext, OPENBITCOIN_ENV_FILES } from "./command.ts";
import { figuresText, tableText } from "./table_output.ts";

const formatsOf = ({ display }: Question): string[] => ["table", ...csvFormatsOf(display), "json"];

/** Holds the question that a command line asks, and its subject, such as an address. */
interface ChosenQuestion {
  readonly question: Question;
  readonly subject: unknown;
}

/** Prints an answer as a table or as CSV. Whatever does not fit that form goes to stderr. */
function print({ display }: Question, answer: object, format: string, context: CommandContext): void {
  const { printLine, reporter } = context;
  const rows = display.rows?.(answer);
  const figures = display.figures?.(answer);
  if (format === "table") {
    const parts = [
      rows?.length && tableText(rows, display.columns),
      figures && figuresText(figures, rows ? undefined : display.columns),
    ].filter(Boolean);
    if (parts.length > 0) printLine(parts.join("\n\n"));
  } else {
    const csv = csvOf(display, answer, format);
    if (csv !== "") printLine(csv.slice(0, -1));
    if (rows && figures) figuresText(figures).split("\n").forEach((line) => reporter.note(line));
  }
  for (const note of display.notes?.(answer) ?? []) if (note !== undefined) reporter.note(note);
}

async function answerOrPrint(
  { question, subject }: ChosenQuestion,
  options: Values<Options>,
  context: CommandContext,
): Promise<object | undefined> {
  const given = options as PageRequest & { format?: string; at?: string; unspentSince?: string };
  const format = given.format ?? (context.humanReadable ? "table" : "json");
  if (context.environment.flags.has("--json") && format !== "json") {
    throw new UsageError("Give --json or --format, not both");
  }
  if (!formatsOf(question).includes(format)) {
    throw new UsageError(`--format ${format} does not go with ${question.summary}`);
  }
  refusePageOfForm(format, given);
  [given.at, given.unspentSince].forEach(refuseYearOrHeight);
  const usesDefaultPageSize = given.format === undefined && context.humanReadable;
  const limit = given.limit ?? (usesDefaultPageSize ? question.route.pageSize?.default : undefined);
  const answer = await ask(question, subject as never, { ...options, limit }, context);
  if (format === "json") return answer;
  print(question, answer, format, context);
  const cursor = nextCursorOf(question.display, answer);
  if (cursor === null) return undefined;
  const paging = `--cursor ${cursor}${given.offset === undefined ? "" : " in place of --offset"}`;
  const whole = given.limit === undefined ? ", or --format table for all" : "";
  context.reporter.note(`There are more. For the next page, add ${paging}${whole}`);
  return undefined;
}

interface SharedCommand<Own extends Options> {
  readonly help: string;
  /** These options choose among the questions, or give their subject. */
  readonly options: Own;
  choose(options: Values<Own>, operands: readonly string[]): ChosenQuestion;
}

/** Makes the command of one question, or of several that share it. */
export function questionCommand<Own extends Options>(
  questions: readonly Question[],
  { help, options: own, choose }: SharedCommand<Own>,
): Command {
  const inputs: Options = Object.assign({}, ...questions.map(({ input }) => input));
  const formats = new Set(questions.flatMap(formatsOf));
  const format = choice([...formats], "the output (default: a table on a terminal, else json)");
  return {
    usage: questions[0]!.command.usage,
    help,
    examples: questions.flatMap(({ command }) => command.examples),
    options: Object.assign({ ...own, ...inputs, format }, ...questions.map(optionsOf), own),
    onlyReads: true,
    inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
    async run(options, context, ...operands) {
      const chosen = choose(options as Values<Own>, operands);
      const { input, summary } = chosen.question;
      const stray = Object.keys(inputs).find((key) =>
        context.environment.flags.has(flagOf(key)) && !(key in input || key in own)
      );
      if (stray !== undefined) throw new UsageError(`${flagOf(stray)} does not go with ${summary}`);
      return await answerOrPrint(chosen, options, context);
    },
  };
}

export const seriesCommand: Command = questionCommand([SERIES_LIST, SERIES], {
  help: "show a figure over time, or list the series and their definitions",
  options: {},
  choose: (_options, [name]) => ({ question: name === undefined ? SERIES_LIST : SERIES, subject: name }),
});

/** These are the commands that answer exactly one question. */
export const SINGLE_QUESTION_COMMANDS: readonly Command[] = [
  ...Map.groupBy(QUESTIONS, ({ command }) => command.usage).values(),
].filter(({ length }) => length === 1).flat().map((question) =>
  questionCommand([question], {
    help: `show ${question.summary}`,
    options: {},
    choose: (_options, [subject]) => ({ question, subject }),
  })
);
