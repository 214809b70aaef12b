/**
 * Makes a client for requests that must not be sent twice. `fetch` silently repeats a request, even a POST, when a
 * reused connection closes before the reply, so this client reuses no connection.
 */
export function sendOnceClient(options: Deno.CreateHttpClientOptions = {}): Deno.HttpClient {
  return Deno.createHttpClient({ ...options, poolMaxIdlePerHost: 0 });
}
