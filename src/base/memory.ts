/** Frees an array's whole buffer without waiting for a collection. The array and the buffer are unusable afterwards. */
export function release({ buffer }: ArrayBufferView): void {
  (buffer as ArrayBuffer).transfer(0);
}
