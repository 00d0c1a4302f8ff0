// Drawing Vega-Lite charts, keeping them in step with the state, and saving them.

import { $, $$, element } from "dom";
import { listen } from "pointer";
import { chosen, passing, state } from "state";

const SAVED_WIDTH = 720;
const SAVED_PANEL_WIDTH = 200;

const drawn = new Map(); // by container: its chart, width, view, signals, and the promise of its last change

export const settled = () => Promise.all([...drawn.values()].map((each) => each.ready));

/** Show charts in a figure's containers. The figure is hidden if there are none. */
export function show(figure, charts, signals = {}) {
  const present = charts.filter((chart) => chart?.spec);
  figure.hidden = !present.length;
  $(".caption", figure).textContent = present[0]?.caption ?? "";
  const containers = $$(".chart", figure);
  containers.forEach((container, i) => {
    container.hidden = !present[i];
    container.classList.toggle("wide", Boolean(present[i]?.spec.usermeta?.wide));
  });
  present.forEach((chart, i) => draw(containers[i], chart, signals));
}

/** Have a figure drawn anew, without the reader's zoom. */
export function forget(figure) {
  drawn.get($(".chart", figure)).chart = { name: "forgotten" };
}

function draw(container, chart, ownSignals) {
  const { id, study, number } = chosen() ?? {};
  const signals = {
    chosen: { id, study, number },
    passing: passing(),
    compared: state.compared,
    ...ownSignals,
  };
  const width = container.checkVisibility() && container.clientWidth;
  const old = drawn.get(container);
  if (!width || state.printing) return; // a printed chart shrinks as a picture does
  if (old?.chart === chart && old.width === width) {
    old.signals = signals;
    old.ready = old.ready.then(() => set(old.view, signals).runAsync());
    return;
  }
  const size = {
    width,
    autosize: { type: "fit-x", contains: "padding" },
    padding: { top: 4, bottom: 4, left: 2, right: 10 },
    background: "transparent",
  };
  const view = viewOf(chart, size, { legend: { ...state.content.shared.config.legend, disable: true } });
  const holder = element("div");
  listen(view.initialize(holder), container);
  // The old chart stays until the new one is drawn, so that the page neither flickers nor jumps.
  const ready = Promise.resolve(old?.ready).then(async () => {
    await set(view, signals).runAsync();
    if (old && old.chart.name === chart.name) await set(view, zoomOf(old.view)).runAsync();
    container.replaceChildren(holder);
    old?.view.finalize();
  });
  drawn.set(container, { chart, width, view, signals, ready });
}

function viewOf({ spec, own }, layout, config) {
  const { shared, rows } = state.content;
  const params = [...shared.params, ...(spec.params ?? [])];
  const compiled = vegaLite.compile({
    ...spec,
    ...layout,
    params,
    config: { ...shared.config, ...config },
  }).spec;
  const view = new vega.View(vega.parse(compiled), { renderer: "svg" });
  for (const [name, values] of Object.entries({ rows, own })) {
    if (compiled.data.some((data) => data.name === name)) view.data(name, values);
  }
  return view;
}

function set(view, signals) {
  for (const [name, value] of Object.entries(signals)) {
    // Vega compares by identity, and would draw thousands of marks again for an equal value.
    if (JSON.stringify(view.signal(name)) !== JSON.stringify(value)) view.signal(name, value);
  }
  return view;
}

function zoomOf(view) {
  const isZoom = (name, signal) => /^zoom_(v\d+|number)$/.test(name) && signal.value;
  return view.getState({ signals: isZoom, data: () => false, recurse: false }).signals;
}

/** As the reader sees it, but on white, with a legend, and of one size on every screen. */
export async function save(figure, format) {
  const parts = $$(".chart:not([hidden])", figure).map((container) => drawn.get(container));
  const [{ chart, signals, view: seen }] = parts;
  const panels = parts.map(({ chart: { spec } }) => ({
    ...spec,
    params: undefined,
    width: SAVED_PANEL_WIDTH,
  }));
  const spec =
    parts.length > 1
      ? { concat: panels, columns: 3, params: parts.flatMap((part) => part.chart.spec.params) }
      : { ...chart.spec, width: SAVED_WIDTH };
  const view = viewOf(
    { spec, own: parts.flatMap((part) => part.chart.own) },
    { title: chart.caption, padding: 16 },
  );
  await set(view, signals).runAsync();
  await set(view, zoomOf(seen)).runAsync();
  const href = await view.toImageURL(format, format === "png" ? 2 : 1);
  view.finalize();
  const subject = $("[aria-pressed=true]", figure)?.textContent;
  const name = [state.content.title, figure.id, subject].filter(Boolean).join("-");
  element("a", { href, download: `${name}.${format}` }).click();
}
