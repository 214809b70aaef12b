/**
 * For requests that must not be sent twice. `fetch` silently repeats one, even a POST, when a reused connection closes
 * before the reply; this client reuses none.
 */
export function sendOnceClient(options: Deno.CreateHttpClientOptions = {}): Deno.HttpClient {
  return Deno.createHttpClient({ ...options, poolMaxIdlePerHost: 0 });
}
