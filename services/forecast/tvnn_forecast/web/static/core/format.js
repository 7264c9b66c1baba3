// Numbers and amounts, for reading. Downloads keep every digit.

const formats = new Map();

export function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) {
    return Number(value.toPrecision(digits)).toExponential().replace(/^-/, "−");
  }
  const kept = Math.max(digits, Math.floor(Math.log10(size || 1)) + 1);
  if (!formats.has(kept)) {
    formats.set(kept, new Intl.NumberFormat("en-US", { maximumSignificantDigits: kept }));
  }
  return formats
    .get(kept)
    .format(value + 0)
    .replace("-", "−");
}

export const percent = (share) => `${Math.round(share * 100)}%`;

/** Chances are estimates, and so never quite 0 or 1. */
export const chance = (share) =>
  share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : percent(share);

export const count = (amount, noun, digits = 4) =>
  `${number(amount, digits)} ${noun}${noun && amount !== 1 ? "s" : ""}`.trim();

/** So many rows in the user's own unit, where that is known: "12 weeks", "3 hours". */
export function duration(rows, step) {
  return step.unit ? inUnit(rows * step.size, step.unit) : count(rows, "row");
}

const LARGER = { second: [60, "minute"], minute: [60, "hour"], hour: [24, "day"] };

export function inUnit(amount, unit, digits = 4) {
  const [factor, larger] = LARGER[unit] ?? [];
  return amount >= 3 * factor
    ? inUnit(amount / factor, larger, digits)
    : count(amount, unit, digits);
}
