// Pointing at a chart: the tooltip and a click find their row in the same way.

import { $, element, fill } from "dom";
import { nameOf, resultsOf, swatch } from "format";
import { choose, state } from "state";

const REACH = 20; // pixels, since a finger cannot hit a dot

export function listen(view, container) {
  const point = (event, datum) => {
    container.classList.toggle("pointing", Boolean(datum));
    showTooltip(event, datum && event.pointerType === "mouse" && described(datum));
  };
  view.addEventListener("pointermove", (event, item) => point(event, datumAt(view, event, item)));
  container.onpointerleave = (event) => point(event, null);
  view.addEventListener("click", (event, item) => {
    const datum = datumAt(view, event, item);
    if (datum) choose(rowOf(datum));
  });
}

/** A point of a learning curve has a row of its own only if that step is on the front. */
function rowOf({ id, study, number, step, steps }) {
  const { rows } = state.content;
  const isOfStep = (row) => row.study === study && row.number === number && row.step === step;
  return (steps && rows.find(isOfStep)) || rows[id];
}

/** The datum's row. On a learning curve, it has the step under the pointer and the values reported there. */
function described({ id, step, steps, reports }) {
  const row = state.content.rows[id];
  if (!steps) return row;
  const values = reports.map((column, j) => [`v${j}`, column[steps.indexOf(step)]]);
  return { number: row.number, group: row.group, step, ...Object.fromEntries(values) };
}

/** That of the bar under the pointer, or else of the nearest dot or point of a line. */
function datumAt(view, event, item) {
  if (item?.mark.marktype === "rect") return item.datum.id === undefined ? undefined : item.datum;
  const svg = $("svg", view.container());
  const box = svg.getBoundingClientRect();
  const [left, top] = view.origin();
  const x = event.clientX - box.left - left - view.padding().left;
  const y = event.clientY - box.top - top - view.padding().top;
  const [width, height] = [view.width(), view.height()];
  let nearest,
    least = REACH;
  for (const mark of marksOf(view.scenegraph().root)) {
    mark.items.forEach((each, i) => {
      const visible = each.x >= 0 && each.x <= width && each.y >= 0 && each.y <= height;
      if (!visible || each.datum.id === undefined) return;
      const isCurve = mark.marktype === "line" && mark.items[i + 1]?.datum.id === each.datum.id;
      const end = isCurve ? mark.items[i + 1] : each;
      // Dots that the filters have faded give way to the others.
      const distance = distanceTo(x, y, each, end) + (each.opacity < 0.1 ? REACH / 2 : 0);
      const closer = Math.abs(end.x - x) < Math.abs(each.x - x) ? end : each;
      if (distance <= least) [nearest, least] = [closer, distance];
    });
  }
  return nearest?.datum;
}

function marksOf(mark) {
  if (mark.marktype === "group") return mark.items.flatMap((group) => group.items.flatMap(marksOf));
  return mark.role === "mark" && ["symbol", "line"].includes(mark.marktype) ? [mark] : [];
}

function distanceTo(x, y, start, end) {
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const along = Math.max(
    0,
    Math.min(1, ((x - start.x) * dx + (y - start.y) * dy) / (dx * dx + dy * dy) || 0),
  );
  return Math.hypot(start.x + along * dx - x, start.y + along * dy - y);
}

function showTooltip({ clientX, clientY }, row) {
  const tooltip = $("#tooltip");
  tooltip.hidden = !row;
  if (!row) return;
  const lines = [row.group && [swatch(row.group), row.group], ...resultsOf(row)].filter(Boolean);
  fill(
    tooltip,
    element("b", {}, nameOf(row)),
    lines.map((line) => element("p", {}, line)),
  );
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
}
