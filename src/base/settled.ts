/** Like `Promise.all`, but it reports a failure only once nothing is under way, since the caller may try again. */
export async function allOnceSettled(work: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}
