import { openStoreReader } from "../../queries/store_reader.ts";
import { type Services, servicesOf } from "../../web/services.ts";
import type { JobContext } from "../context.ts";
import { openQuestionContext, type ReaderSettings } from "../question_context.ts";

/** Opens the store connections and the worker that one of the server's threads needs. */
export function openServices(settings: ReaderSettings, context: JobContext, resources: AsyncDisposableStack): Services {
  const slowReader = resources.use(openStoreReader(settings.target, settings.network.id));
  return servicesOf(openQuestionContext(settings, context, resources), slowReader.index, settings);
}
