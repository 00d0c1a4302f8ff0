// The table of all trials, and its filters. Only one page of rows is ever in the document.

import { $, $$, button, element, fill, options, remembering } from "dom";
import { STATUSES, shown, statusOf, swatch, valueOf } from "format";
import { choose, chosen, filter, passing, state, update } from "state";

const PAGE_ROWS = 20;
const MAX_PRINTED_ROWS = 200;
const MAX_PARAMETER_COLUMNS = 12;
const MAX_PRINTED_PARAMETER_COLUMNS = 5;

const collator = new Intl.Collator("en", { numeric: true });

const listed = () => sorted(state.content, passing(), state.sort);

/** The row above (−1) or below (1) the chosen one. */
export const nextListed = (direction) => listed()[listed().indexOf(chosen()) + direction];

/** The front in the reader's order, whatever the filters. With one objective, or no front, the best trials. */
function printed() {
  const { content, sort } = state;
  const [best, isFront] = [sorted(content, false, null), (row) => row.status === "front"];
  const isOfFront = content.objectives.length > 1 && best.some(isFront);
  const all = isOfFront ? best.filter(isFront) : best.slice(0, PAGE_ROWS);
  const kept = new Set(all.slice(0, MAX_PRINTED_ROWS));
  const rows = sorted(content, false, sort).filter((row) => kept.has(row));
  const some = rows.length < all.length ? `${rows.length} of the` : "The";
  const caption = isOfFront ? `${some} ${shown(all.length)} on the front` : `The best ${rows.length}`;
  return { rows, caption: `${caption}, of ${shown(best.length + content.leftOut)} in all` };
}

/** By default the front comes first, and then the best in the first objective. Empty cells always come last. */
const sorted = remembering(({ rows, objectives }, passes, sort) => {
  const statuses = Object.keys(STATUSES);
  const key = (row, field) => (field === "status" ? statuses.indexOf(row.status) : valueOf(row, field));
  const by =
    ({ field, sign }) =>
    (a, b) => {
      const [x, y] = [key(a, field), key(b, field)];
      if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
      return sign * (typeof x === "number" && typeof y === "number" ? x - y : collator.compare(x, y));
    };
  const [first, second] = [by(sort ?? { field: "status", sign: 1 }), by(objectives[0])];
  return rows.filter((row) => !passes || passes[row.id]).sort((a, b) => first(a, b) || second(a, b));
});

/** The parameters that most of these rows have, so that one learner's trials show that learner's own. */
const commonParameters = remembering((rows) =>
  state.content.parameters.filter(({ field }) => 2 * rows.filter((row) => field in row).length > rows.length),
);

function columnsOf(rows, visible) {
  const { objectives, extras, parameters, studies } = state.content;
  const own = commonParameters(rows).slice(
    0,
    state.printing ? MAX_PRINTED_PARAMETER_COLUMNS : MAX_PARAMETER_COLUMNS,
  );
  const others = parameters.filter((parameter) => !own.includes(parameter));
  const rest = (row) =>
    others.filter(({ field }) => field in row).map(({ name, field }) => `${name} ${shown(row[field])}`);
  const status = (row) =>
    element("span", { class: row.status }, statusOf(row), row.baseline && " · baseline");
  return [
    { name: "trial", field: "number", cell: (row) => button(keyOf(row), undefined, {}, String(row.number)) },
    studies.length > 1 && { name: "study", field: "group" },
    rows.some((row) => "step" in row) && { name: "step", field: "step" },
    { name: "status", field: "status", cell: status },
    ...objectives,
    ...extras,
    ...own,
    visible.some((row) => rest(row).length) && {
      name: "other parameters",
      class: "rest",
      cell: (row) => rest(row).join(", "),
    },
  ].filter(Boolean);
}

const keyOf = (row) => `${row.study} ${row.number} ${row.step}`;

export function renderTable() {
  if (state.printing) {
    const { rows, caption } = printed();
    renderRows(rows, rows);
    fill($("#pages"), element("span", {}, caption));
    return;
  }
  const rows = listed();
  const place = rows.indexOf(chosen());
  const last = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  state.page = Math.min(state.page ?? Math.floor(Math.max(place, 0) / PAGE_ROWS), last);
  const start = state.page * PAGE_ROWS;
  const visible = rows.slice(start, start + PAGE_ROWS);
  renderRows(rows, visible);
  const turn = (label, page) =>
    button(
      label,
      () => update({ page }),
      { class: "button", disabled: page < 0 || page > last ? "" : undefined },
      label,
    );
  const { leftOut } = state.content;
  const hasSteps = rows.some((row) => row.further);
  const count = rows.length
    ? `${shown(start + 1)} to ${shown(start + visible.length)} of ${shown(rows.length)}`
    : "No trial matches";
  fill(
    $("#pages"),
    element(
      "span",
      {},
      count,
      hasSteps && ", with a row for each step on the front",
      leftOut > 0 && `. The page has no room for ${shown(leftOut)} more.`,
    ),
    last > 0 && [turn("Previous", state.page - 1), turn("Next", state.page + 1)],
  );
  renderFilters();
}

function renderRows(rows, visible) {
  const columns = columnsOf(rows, visible).map((column) => {
    const isNumeric = visible.some((row) => typeof row[column.field] === "number");
    return { class: isNumeric ? "number" : undefined, ...column };
  });
  fill(
    $("#table"),
    element("thead", {}, element("tr", {}, columns.map(header))),
    element(
      "tbody",
      {},
      visible.map((row) => line(row, columns)),
    ),
  );
}

function header({ name, field, sign = 1, class: kind }) {
  const current = field && state.sort?.field === field ? state.sort.sign : 0;
  const sort = () => update({ sort: { field, sign: current ? -current : sign }, page: 0 });
  const order = { 1: "ascending", "-1": "descending" }[current];
  return element(
    "th",
    { class: kind, "aria-sort": order },
    field && !state.printing ? button(field, sort, {}, name) : element("span", {}, name),
  );
}

function line(row, columns) {
  const { grouping } = state.content;
  const plain = ({ name, field }) =>
    element("span", {}, name === grouping && swatch(row[field]), shown(valueOf(row, field)));
  const cells = columns.map((column) =>
    element("td", { class: column.class }, column.cell?.(row) ?? plain(column)),
  );
  const onclick = ({ currentTarget }) => {
    $("button", currentTarget).focus({ preventScroll: true }); // for the arrow keys
    choose(row);
  };
  return element("tr", { "aria-current": row === chosen(), onclick }, cells);
}

function renderFilters() {
  const { rows, objectives } = state.content;
  const kinds = Object.entries({ ...STATUSES, resumed: "resumed", baseline: "baseline" });
  const found = kinds.filter(
    ([kind]) => kind === state.status || rows.some((row) => row.status === kind || row[kind]),
  );
  options($("#status"), { "": "any status", ...Object.fromEntries(found) }, state.status);
  // The inputs are made once, so that an update does not interrupt typing.
  if (!$("#limits input")) fill($("#limits"), objectives.map(limitInput));
  for (const input of $$("#limits input")) if (!(input.name in state.limits)) input.value = "";
  $("#search").value = state.search;
}

function limitInput({ name, field, sign }) {
  const oninput = ({ target }) => filter({ limits: { ...state.limits, [field]: target.valueAsNumber } });
  const input = element("input", { type: "number", step: "any", name: field, oninput });
  return element("label", {}, `${name} ${sign > 0 ? "≤" : "≥"} `, input);
}

$("#filters").onsubmit = (event) => event.preventDefault();
$("#status").onchange = ({ target }) => filter({ status: target.value });
$("#search").oninput = ({ target }) => filter({ search: target.value });

// Enter keeps the match as the choice, also after the filters are cleared.
$("#filters").onkeydown = ({ key, target }) => {
  if (key === "Enter" && target.matches("input") && chosen()) choose(chosen());
};
