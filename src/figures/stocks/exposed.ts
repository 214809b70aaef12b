/** Sums the coins whose public key is on the chain. Published totals differ in what they count, so the parts are given. */
import { SCRIPT_TYPES } from "../../bitcoin/script_type.ts";
import { columnFigure, type DayColumn, SINCE_FORMAT_3 } from "../daily_figure.ts";
import { SCRIPTS } from "./scripts.ts";

type ScriptType = typeof SCRIPT_TYPES[number];

/** An address of these types hides its key or script until it spends. */
const HASHED_TYPES: readonly ScriptType[] = ["pubkeyhash", "scripthash", "witness_v0_keyhash", "witness_v0_scripthash"];

function part(line: string, where: string): DayColumn {
  return { type: "bigint", ...SINCE_FORMAT_3, about: `the exposed value ${where}`, line };
}

const PARTS = {
  exposed_pubkey_sat: part("Bare public keys", "in pay-to-public-key outputs"),
  exposed_multisig_sat: part("Bare multisig", "in bare multisig outputs"),
  exposed_taproot_sat: part("Taproot", "in taproot outputs"),
  exposed_reused_sat: part("Reused addresses", "at hashed addresses that have spent more than zero before"),
};

function sumOfTypes(values: readonly bigint[], types: readonly ScriptType[]): bigint {
  return types.reduce((total, type) => total + values[SCRIPT_TYPES.indexOf(type)]!, 0n);
}

export const EXPOSED = columnFigure({
  kind: "stock",
  columns: {
    exposed_sat: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "the value at the day's end behind a public key that is on the chain",
      chart: { title: "Supply with an exposed public key", subject: "supply" },
      beside: Object.keys(PARTS),
    },
    ...PARTS,
  },
  fromDay({ valuesOf }) {
    const { balance_sat, reused_sat } = valuesOf(SCRIPTS);
    const parts = {
      exposed_pubkey_sat: sumOfTypes(balance_sat, ["pubkey"]),
      exposed_multisig_sat: sumOfTypes(balance_sat, ["multisig"]),
      exposed_taproot_sat: sumOfTypes(balance_sat, ["witness_v1_taproot"]),
      exposed_reused_sat: sumOfTypes(reused_sat, HASHED_TYPES),
    };
    return { exposed_sat: Object.values(parts).reduce((total, value) => total + value), ...parts };
  },
});
