// Rows as text.

import { element } from "dom";
import { state } from "state";

export const STATUSES = {
  front: "on the front",
  beaten: "beaten",
  beyond: "beyond a limit",
  rough: "lower fidelity",
  paused: "paused",
  stopped: "stopped early",
  failed: "failed",
  timeout: "out of time",
  lost: "unfinished",
  running: "running",
};

export const TRIVIAL = "no better than a trivial model";

const significant = (digits) => new Intl.NumberFormat("en", { maximumSignificantDigits: digits });
const FORMATS = {
  2: significant(2),
  4: significant(4),
  whole: new Intl.NumberFormat("en", { maximumFractionDigits: 0 }),
};

export function shown(value, digits = 4) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size >= 1e9 || (size && size < 1e-4)) return Number(value.toPrecision(digits)).toExponential();
  return FORMATS[size >= 1000 ? "whole" : digits].format(value);
}

/** Charts draw an extreme value at their edge, and text gives the true one. */
export const valueOf = (row, field) => row.exact?.[field] ?? row[field];

export const nameOf = (row) => `Trial ${row.number}${row.step === undefined ? "" : `, step ${row.step}`}`;

export function statusOf(row) {
  const single = state.content.objectives.length === 1;
  if (single && row.status === "front") return "best";
  if (row.tied) return `equal to the ${single ? "best" : "front"}`;
  const isCutShort = row.status === "beaten" && ["paused", "stopped"].find((kind) => row[kind]);
  return STATUSES[isCutShort || row.status];
}

export function resultsOf(row) {
  if (row.v0 === undefined) return [STATUSES[row.status]];
  const reported = state.content.objectives.filter(({ field }) => row[field] !== null);
  return reported.map(({ name, field }) => `${name} ${shown(valueOf(row, field))}`);
}

export function swatch(group) {
  const colour = state.content.groups.find(({ name }) => name === group)?.colour;
  return colour && element("span", { class: "swatch", style: `background: ${colour}` });
}
