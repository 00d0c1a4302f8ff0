// What the reader has chosen. Every part of the page is drawn from this, and changes it only through `update`.

import { $, remembering } from "dom";

export const NO_FILTERS = { compared: [], status: "", search: "", limits: {}, subset: null };

export const state = {
  content: JSON.parse($("#content").textContent),
  ...NO_FILTERS,
  choice: null, // the row that was chosen, perhaps of earlier content
  following: false, // the filters have changed since then, so that the choice gives way to them
  study: null, // of several, the one that the sections describe
  pair: 0, // of objectives, in the chart of the front
  whole: null, // whether that chart spans all trials, once the reader has said
  objective: 0, // whose effects are drawn
  sort: null,
  page: 0, // of the table; null for the one with the chosen row
  printing: false,
};

export function update(changes = {}) {
  Object.assign(state, changes);
  dispatchEvent(new Event("update"));
}

export const choose = (row) => update({ choice: row, following: false, study: row.study, page: null });

export const filter = (changes) => update({ ...changes, following: true, page: 0 });

/** Until the reader chooses, it is the report's own pick. A row's id does not outlast its content. */
export const wanted = () => find(state.content, state.choice);

const find = remembering(({ rows, picked }, choice) => {
  if (!choice) return rows[picked];
  if (rows[choice.id] === choice) return choice;
  const same = rows.filter((row) => row.study === choice.study && row.number === choice.number);
  return same.find((row) => row.step === choice.step) ?? same[0] ?? rows[picked];
});

/** The wanted row, or the best that passes the filters for as long as they leave that one out. */
export function chosen() {
  const [row, passes] = [wanted(), passing()];
  const givesWay = state.following && passes && !passes[row?.id];
  return (givesWay && bestOf(state.content, passes, state.limits)) || row;
}

/** Who limits one objective wants the best in another. */
const bestOf = remembering(({ rows, objectives }, passes, limits) => {
  const { field, sign } = objectives.find(({ field }) => !Number.isFinite(limits[field])) ?? objectives[0];
  const rank = (row) => ({ front: 0, beaten: 1 })[row.status] ?? 2 + (row.v0 === undefined);
  const order = (a, b) => rank(a) - rank(b) || sign * (a[field] - b[field]) || 0;
  return rows.filter((row) => passes[row.id]).sort(order)[0];
});

export const studyIndex = () => state.study ?? chosen()?.study ?? 0;

/** For each row, whether it passes the filters; or false if there are none. */
export function passing() {
  const { content, compared, status, search, limits, subset } = state;
  return sift(content, compared, status, search, limits, subset);
}

const sift = remembering((content, compared, status, search, limits, subset) => {
  const tests = search
    .toLowerCase()
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => (row) => mentions(row, word));
  if (compared.length) tests.push((row) => compared.includes(row.group));
  if (status) tests.push((row) => row.status === status || row[status]);
  if (subset) tests.push(subset);
  for (const { field, sign } of content.objectives.filter(({ field }) => Number.isFinite(limits[field]))) {
    tests.push((row) => sign * (row.exact?.[field] ?? row[field]) <= sign * limits[field]);
  }
  return tests.length > 0 && content.rows.map((row) => tests.every((test) => test(row)));
});

function mentions(row, word) {
  if (/^\d+$/.test(word)) return row.number === Number(word);
  const values = [row.group, ...state.content.parameters.map(({ field }) => row[field])];
  return values.some((value) => typeof value === "string" && value.toLowerCase().includes(word));
}
