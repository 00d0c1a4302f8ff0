// Which trial to take: the offers, and the chart of the front with its controls.

import { forget, show } from "charts";
import { $, button, element, fill, options, segments } from "dom";
import { TRIVIAL, nameOf, shown, swatch, valueOf } from "format";
import { choose, chosen, filter, passing, state, update } from "state";

const MAX_OFFERED_VALUES = 4;

const frontChart = () => state.content.fronts[state.pair];

/** With one objective, only all trials show how much the search has gained. */
const isWhole = () => state.whole ?? state.content.objectives.length === 1;

export function renderChoice() {
  const { choice, offers, fronts, parallel, groups, grouping, objectives } = state.content;
  $("#choice .answer").textContent = choice;
  fill($("#offers"), offers.map(offer));
  $("#choice .toolbar").hidden = !fronts.length;
  $("#pair").hidden = fronts.length < 2;
  options(
    $("#pair"),
    fronts.map(({ name }) => name),
    state.pair,
  );
  fill(
    $("#legend"),
    groups.length > 0 && element("small", {}, `Compare ${grouping}`),
    groups.map(legendEntry),
  );
  segments(
    $("#range"),
    [objectives.length > 1 ? "Front" : "Best", "All trials"],
    Number(isWhole()),
    (whole) => {
      forget($("#front"));
      update({ whole: Boolean(whole) });
    },
  );
  show($("#front"), [frontChart()], frontChart() && ranges(frontChart().spec));
  show($("#parallel"), [parallel]);
}

function offer({ id, reasons }) {
  const row = state.content.rows[id];
  const value = ({ name, field }) =>
    element(
      "span",
      {},
      element("span", { class: "value" }, shown(valueOf(row, field))),
      element("small", {}, ` ${name}`),
    );
  return button(
    `offer ${id}`,
    () => choose(row),
    { "aria-pressed": row === chosen() },
    element("strong", {}, reasons.join(" · ")),
    state.content.objectives.slice(0, MAX_OFFERED_VALUES).map(value),
    element(
      "small",
      {},
      swatch(row.group),
      row.group && !reasons.includes(row.group) && `${row.group} · `,
      nameOf(row).toLowerCase(),
    ),
    row.trivial && element("small", { class: "warning" }, TRIVIAL),
  );
}

function legendEntry({ name }) {
  const pressed = state.compared.includes(name);
  const compared = pressed ? state.compared.filter((other) => other !== name) : [...state.compared, name];
  return button(name, () => filter({ compared }), { "aria-pressed": pressed }, swatch(name), name);
}

/** The ranges of the best trials, widened to hold the chosen row and the fronts that are compared. */
function ranges({ usermeta: { fields, best } }) {
  const [whole, current] = [isWhole(), chosen()];
  const isNeeded = (row) => whole || row === current || (row.own && state.compared.includes(row.group));
  const rows = state.content.rows.filter((row) => row.v0 !== undefined && isNeeded(row));
  return Object.fromEntries(
    Object.entries(fields).map(([channel, field]) => [
      `${channel}Range`,
      vega.extent([...best[channel], ...rows.map((row) => row[field])]),
    ]),
  );
}

/** The next row to the chart's left (−1) or right (1) on the front. With one objective, the next better or worse. */
export function neighbour(direction) {
  const [{ rows, objectives }, current, passes] = [state.content, chosen(), passing()];
  if (current?.v0 === undefined) return undefined;
  const single = objectives.length === 1;
  const place = (row) => (single ? objectives[0].sign * row.v0 : row[frontChart().spec.usermeta.fields.x]);
  const order = (a, b) => direction * (place(a) - place(b) || a.id - b.id);
  const counts = (row) =>
    row.status === "front" || (single ? row.status === "beaten" : row.own && state.compared.length);
  const beyond = rows.filter((row) => counts(row) && (!passes || passes[row.id]) && order(row, current) > 0);
  return beyond.sort(order)[0];
}

$("#pair").onchange = ({ target }) => update({ pair: Number(target.value) });
