/** Says how a chart writes its values, in its table and on its axis. */
import { withMetricPrefix } from "../../base/text.ts";
import { bitcoins, SATOSHIS_PER_COIN } from "../../bitcoin/amounts.ts";
import { count, percent } from "../widgets/text.tsx";

const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });
const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });

export interface Unit {
  /** This much of a value makes 1 on the axis. */
  readonly per: number;
  write(value: number | bigint): string;
  /** Writes a value for a headline, where `write` is too long. */
  brief?(value: number | bigint): string;
  tick(value: number): string;
  /** A CSV file adds this to a line's name. */
  readonly suffix?: string;
  /** Values have no fractions, so neither has the axis. */
  readonly isWhole?: true;
}

const shortWith = (mark: string) => (value: number): string => SHORT.format(value) + mark;
const metricWith = (unit: string) => (value: number | bigint): string => withMetricPrefix(Number(value), unit);

export const UNITS = {
  count: { per: 1, write: count, tick: shortWith(""), isWhole: true },
  bitcoins: {
    per: SATOSHIS_PER_COIN,
    write: (value) => `${bitcoins(value)} BTC`,
    brief(value) {
      const coins = Number(value) / SATOSHIS_PER_COIN;
      return `${(coins < 1e6 ? FOUR_DIGITS : SHORT).format(coins)} BTC`;
    },
    tick: shortWith(" BTC"),
    suffix: " (sat)",
    isWhole: true,
  },
  share: { per: 0.01, write: percent, tick: shortWith("%") },
  measure: { per: 1, write: metricWith(""), tick: metricWith("") },
  hashRate: { per: 1, write: metricWith("H/s"), tick: metricWith("H/s"), suffix: " (H/s)" },
  feeRate: {
    per: 1000,
    write: (value) => `${Number(value) / 1000} sat/vB`,
    tick: shortWith(" sat/vB"),
    suffix: " (sat/kvB)",
  },
} satisfies Record<string, Unit>;

export type UnitName = keyof typeof UNITS;
