/** Frees an array's whole buffer now, and not at some later collection. Neither may be used afterwards. */
export function release({ buffer }: ArrayBufferView): void {
  (buffer as ArrayBuffer).transfer(0);
}
