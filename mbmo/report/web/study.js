// The sections that describe one study: what matters, the budget, learning curves, what went wrong, the data.

import { show } from "charts";
import { $, $$, button, element, fill, segments } from "dom";
import { shown } from "format";
import { NO_FILTERS, filter, state, studyIndex, update } from "state";

export function renderStudy() {
  const { studies, progress, offers, rows } = state.content;
  const study = studies[studyIndex()];
  const facts = ({ name, facts }) =>
    element("p", {}, studies.length > 1 && element("b", {}, name), facts.join(" · "));
  fill($("#facts"), studies.map(facts));
  const turnTo = (index) => {
    const offered = offers.map(({ id }) => rows[id]).find((row) => row.study === index);
    update({ study: index, choice: offered ?? state.choice, page: null });
  };
  for (const tabs of $$(".studies"))
    segments(
      tabs,
      studies.map(({ name }) => name),
      studyIndex(),
      turnTo,
    );

  renderMatters(study);
  $("#budget .answer").textContent = study.verdict;
  show($("#progress"), [progress]);
  $("#workers").hidden = !study.timeline.spec;
  show($("#timeline"), [study.timeline]);
  $("#learning").hidden = !study.curves.spec;
  $("#learning .answer").textContent = study.stopping;
  $("#learning .lead").textContent = study.foresight;
  show($("#curves"), [study.curves]);
  renderTrouble(study);
  $("#data").hidden = !study.data;
  if (study.data) renderData(study.data);
}

function renderData({ answer, split, columns, leftOut }) {
  $("#data .answer").textContent = answer;
  $("#data .lead").textContent = split;
  $("#data details").hidden = !columns.length;
  const line = ([name, ...texts]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      texts.map((text) => element("td", {}, text)),
    );
  fill($("#columns"), columns.map(line), leftOut > 0 && line([`and ${shown(leftOut)} more`]));
}

function renderMatters({ strengths: { answer, objectives, trial, parameters, meaning, note }, effects }) {
  $("#matters .answer").textContent = answer;
  $("#matters .lead").textContent = meaning;
  const headers = ["parameter", ...objectives.map((name) => `effect on ${name}`), "tried", `trial ${trial}`];
  const line = ({ name, whose, strengths, tried, value }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name, whose && element("small", {}, `with ${whose}`)),
      strengths.map((strength) => element("td", {}, strength === null ? "unknown" : bar(strength))),
      [tried, value].map((text) => element("td", {}, text)),
    );
  $("#strengths").hidden = !parameters.length;
  fill(
    $("#strengths"),
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        headers.map((header) => element("th", {}, header)),
      ),
    ),
    element("tbody", {}, parameters.map(line)),
  );
  $("#unlisted").textContent = note;

  const drawable = objectives
    .map((name, j) => ({ name, panels: effects[j] }))
    .filter(({ panels }) => panels.length);
  const current = Math.min(state.objective, drawable.length - 1);
  segments(
    $("#objective"),
    drawable.map(({ name }) => name),
    current,
    (objective) => update({ objective }),
  );
  show($("#effects"), drawable[current]?.panels ?? []);
}

function bar(strength) {
  const percent = Math.round(100 * strength);
  return element(
    "span",
    { class: "strength" },
    element("i", { style: `width: ${0.7 * percent}%` }),
    percent ? `${percent}%` : "<1%",
  );
}

function renderTrouble({ trouble, causes, brokenLimits }) {
  const study = studyIndex();
  const item = (count, title, test, ...details) => {
    const list = () => {
      filter({ ...NO_FILTERS, subset: (row) => row.study === study && test(row) });
      $("#trials").scrollIntoView();
    };
    const text = element("div", {}, element("p", {}, title), details);
    return element(
      "li",
      {},
      element("b", {}, shown(count)),
      text,
      button(title, list, { class: "link" }, "Show"),
    );
  };
  const cause = ({ title, shared, example, numbers }) => {
    const members = new Set(numbers);
    const summary = element(
      "summary",
      { "data-key": `summary ${numbers[0]}` },
      `Trial ${numbers[0]}'s message`,
    );
    return item(
      numbers.length,
      title,
      (row) => members.has(row.number),
      shared && element("p", {}, shared),
      !title.includes(example) &&
        element("details", { "data-key": numbers[0] }, summary, element("pre", {}, example)),
    );
  };
  const limit = ([text, count]) => item(count, `did not meet ${text}`, (row) => row.broken?.includes(text));
  $("#trouble .answer").textContent = trouble;
  fill($("#causes"), causes.map(cause), brokenLimits.map(limit));
}

$("#workers").ontoggle = () => update();
