/** Works like `Promise.all`, but rejects only after every promise has settled, so that the caller can safely retry. */
export async function allOnceSettled(work: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}
