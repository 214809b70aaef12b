import project from "../../deno.json" with { type: "json" };

export const VERSION: string = project.version;

/** The compile task sets this at the top of the bundle. */
const COMPILED_COMMIT = (globalThis as { BITCENSUS_COMMIT?: string }).BITCENSUS_COMMIT;

export function commitOf(checkout: string): string {
  try {
    const args = ["-C", checkout, "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"];
    return new TextDecoder().decode(new Deno.Command("git", { args }).outputSync().stdout).trim() || "unknown";
  } catch {
    return "unknown";
  }
}

export function versionLine(): string {
  return `bitcensus ${VERSION} (commit ${COMPILED_COMMIT ?? commitOf(import.meta.dirname ?? ".")})`;
}
