/** Answers a question for a command or the library. */
import { type Options, type Values } from "../base/options.ts";
import { readStatus } from "../ops/status.ts";
import { outlookOf } from "../ops/status_words.ts";
import type { QuestionContext } from "../queries/context.ts";
import { NotPublishedError } from "../queries/parts.ts";
import type { Question } from "../queries/question.ts";
import type { JobContext } from "./context.ts";
import { GEO_OPTIONS, POOLS_OPTIONS } from "./options/common_options.ts";
import { READER_OPTIONS } from "./options/store_options.ts";
import { noteOtherResults } from "./other_stores.ts";
import { openQuestionContext } from "./question_context.ts";
import { geoFilesOf } from "./settings/geo_files.ts";
import { findStorageLocation } from "./find_network.ts";
import { type StorageLocation, storageSettingsOf } from "./settings/places.ts";

/** These options find the store, the node and, for a reader that uses it, the geo data and the list of pools. */
export type ReaderValues =
  & Values<typeof READER_OPTIONS>
  & Partial<Values<typeof GEO_OPTIONS & typeof POOLS_OPTIONS>>;

/** Gives a question's own options, and those that find what it is answered from. */
export function optionsOf({ input, usesGeo, usesPools }: Pick<Question, "input" | "usesGeo" | "usesPools">): Options {
  return { ...input, ...usesPools && POOLS_OPTIONS, ...READER_OPTIONS, ...usesGeo && GEO_OPTIONS };
}

/** Opens the published results for `work`. If they lack what it needs, a note says where else results may be. */
export async function withResults<Result>(
  options: ReaderValues,
  context: JobContext,
  work: (results: QuestionContext, location: StorageLocation) => Promise<Result>,
): Promise<Result> {
  const storage = storageSettingsOf(options);
  const { node } = storage;
  const usesGeo = options.geoCsv !== undefined;
  const geoFiles = usesGeo ? geoFilesOf(options as Values<typeof GEO_OPTIONS>, () => storage.dataFolder) : undefined;
  const location = await findStorageLocation(storage);
  await using resources = new AsyncDisposableStack();
  const results = openQuestionContext(
    { ...location, node, geoFiles, poolsFile: options.poolsFile },
    context,
    resources,
  );
  try {
    return await work(results, location);
  } catch (error) {
    if (!(error instanceof NotPublishedError)) throw error;
    noteOtherResults(location, context.reporter);
    const { status } = await readStatus(results, { folders: location, isLenient: true });
    throw error.withOutlook(outlookOf(error, status)?.text);
  }
}

/** `options` are the values of `optionsOf(question)`. */
export function ask<Input extends Options, Answer extends object, Subject>(
  question: Question<Input, Answer, Subject>,
  subject: Subject,
  options: Values<Options>,
  context: JobContext,
): Promise<Answer> {
  return withResults(
    options as ReaderValues,
    context,
    (results) => question.answer(results, options as Values<Input>, subject),
  );
}
