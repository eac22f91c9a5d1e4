// Numbers as text.

import { absent } from "./dom.js";

export const NOTHING = "–";

/** As Python rounds, so that the page and the terminal agree. `toFixed` takes an exact half up. */
function halfToEven(value, digits) {
  const text = value.toFixed(digits);
  const half = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return half && text.at(-1) % 2 ? value.toFixed(digits + 1).replace(/\.?5$/, "") : text;
}

export const asShown = (score) => Number(halfToEven(score, 2));

export function fixed(value, digits = 2) {
  if (absent(value)) return NOTHING;
  // A judge's severity, and so a score, can have a hundred digits.
  const text = Math.abs(value) < 1e9 ? halfToEven(value, digits) : value.toExponential(2);
  return text.replace("-", "−");
}

/** A value near 0 keeps a digit, so that an interval's end shows on which side it lies. */
export function signed(value) {
  const tiny = value && Math.abs(value) < 0.005;
  return (value > 0 ? "+" : "") + (tiny ? value.toPrecision(1).replace("-", "−") : fixed(value));
}

export const whole = (value) => (absent(value) ? NOTHING : value.toLocaleString("en-US"));
export const percent = (share, digits = 1) =>
  absent(share) ? NOTHING : `${fixed(share * 100, digits)}%`;
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const range = (ends, format = fixed) =>
  ends ? ends.map((x) => format(x)).join(" to ") : NOTHING;
export const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;

export function dollars(usd) {
  return absent(usd) ? "unknown" : `$${fixed(usd, usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

export function spent({ usd, known_usd: known, unknown_calls: calls }) {
  if (!absent(usd) || !known) return dollars(usd);
  return `unknown (${dollars(known)}, and ${counted(calls, "call")} of unknown cost)`;
}

export function duration(seconds) {
  if (absent(seconds)) return NOTHING;
  if (seconds < 1) return `${fixed(seconds * 1000, 0)} ms`;
  return seconds < 600 ? `${fixed(seconds, 1)} s` : `${fixed(seconds / 60, 0)} min`;
}

export const ROLE_NAMES = {
  actor: "Actor",
  environment: "Environment",
  nsp: "Next speaker",
  judge: "Judge",
};
