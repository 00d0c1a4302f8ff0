// The chosen trial: its values, its configuration and its command.

import { neighbour } from "choice";
import { $, button, element, fill } from "dom";
import { STATUSES, TRIVIAL, nameOf, resultsOf, shown, statusOf, valueOf } from "format";
import { NO_FILTERS, choose, chosen, filter, passing, state, wanted } from "state";

export function renderCard() {
  const [row, passes] = [chosen(), passing()];
  const parts = [heading, notice, standing, values, command, row?.members ? members : settings];
  fill($("#card"), row && parts.map((part) => part(row)));
  // What must stay in view wherever the page is scrolled to.
  const count = passes && `${shown(passes.filter(Boolean).length)} of ${shown(passes.length)}`;
  fill(
    $("#dock"),
    row && element("a", { href: "#card", "data-key": "card" }, [nameOf(row), ...resultsOf(row)].join(" · ")),
    count && button("clear", () => filter(NO_FILTERS), {}, `${count} · Clear filters`),
  );
}

function heading(row) {
  const step = (direction, symbol, label) => {
    const next = neighbour(direction);
    return button(
      label,
      () => choose(next),
      { class: "button", "aria-label": label, disabled: next ? undefined : "" },
      symbol,
    );
  };
  const title = element("h3", { "aria-live": "polite" }, nameOf(row));
  return element("div", { class: "heading" }, title, step(-1, "←", "Previous"), step(1, "→", "Next"));
}

/** Why the card does not show what the reader would expect. */
function notice(row) {
  const [{ choice }, passes] = [state, passing()];
  const isGone = choice && (choice.number !== row.number || (choice.step ?? row.step) !== row.step);
  let text;
  if (row !== wanted()) {
    const isOnly = passes.indexOf(true) === passes.lastIndexOf(true);
    const which = `${isOnly ? "only" : "best"} match for the filters`;
    text = wanted() ? `The ${which}, which leave out ${nameOf(wanted()).toLowerCase()}.` : `The ${which}.`;
  } else if (passes && !passes[row.id]) {
    text = passes.includes(true) ? "This trial does not match the filters." : "No trial matches the filters.";
  } else if (isGone) {
    const hasLeft = choice.status === "front" && choice.number === row.number;
    text = `${nameOf(choice)}, which you chose, ${hasLeft ? "has left the front" : "is no longer listed"}.`;
  }
  return text && element("p", { class: "notice", role: "status" }, text);
}

function standing(row) {
  const { studies, objectives, rows } = state.content;
  const beats = (other) =>
    objectives.every(({ field, sign }) => sign * valueOf(other, field) <= sign * valueOf(row, field));
  const winner =
    row.status === "beaten" && rows.find((o) => o.status === "front" && o.study === row.study && beats(o));
  const looksEqual = winner && resultsOf(winner).join() === resultsOf(row).join();
  const relation = row.tied ? "equal to " : looksEqual ? "barely beaten by " : "beaten by ";
  const cause = studies[row.study].causes.find(({ numbers }) => numbers.includes(row.number));
  const kinds = ["baseline", "resumed", "paused", "stopped"].filter((kind) => row[kind] && kind !== row.status);
  const notes = [studies.length > 1 && row.group, ...kinds.map((kind) => STATUSES[kind] ?? kind)];
  return element(
    "p",
    { class: "note" },
    notes.filter(Boolean).map((note) => `${note} · `),
    element("span", { class: row.status }, winner ? relation : statusOf({ status: row.status })),
    winner && button("winner", () => choose(winner), { class: "link winner" }, nameOf(winner).toLowerCase()),
    row.broken && `: ${row.broken.join(", ")}`,
    row.trivial && `, ${row.status === "front" ? "but" : "and"} ${TRIVIAL}`,
    cause && element("br"),
    cause?.title,
  );
}

const term = (name, ...value) => element("div", {}, element("dt", {}, name), element("dd", {}, ...value));

function values(row) {
  const { objectives, extras, studies } = state.content;
  const objective = ({ name, field, error }, j) => {
    const trivial = studies[row.study].trivial[j];
    return term(
      name,
      element("b", {}, shown(valueOf(row, field))),
      row[error] && element("small", {}, ` ± ${shown(row[error], 2)}`),
      row.measured?.[field] !== undefined &&
        element("small", { class: "context" }, `measured: ${shown(row.measured[field])}`),
      trivial !== null && element("small", { class: "context" }, `a trivial model: ${shown(trivial)}`),
    );
  };
  return row.v0 !== undefined && element("dl", {}, objectives.map(objective), terms(row, extras));
}

const settings = (row) => element("dl", { id: "settings" }, terms(row, state.content.parameters));

/** An ensemble's members, each with its own results and a link to its trial. */
function members(row) {
  const { objectives, rows } = state.content;
  const cells = (tag, contents) => element("tr", {}, contents.map((content) => element(tag, {}, content)));
  const line = (member) => {
    const same = rows.filter(({ study, number }) => study === row.study && number === member.number);
    const own = same.find(({ step }) => step === member.step) ?? same[0];
    const name = `${member.solver} ${member.number}`;
    return cells("td", [
      own ? button(name, () => choose(own), { class: "link", title: nameOf(member) }, name) : name,
      `${Math.round(100 * member.weight)}%`,
      ...objectives.map(({ field }) => shown(member[field])),
    ]);
  };
  const head = element("thead", {}, cells("th", ["member", "weight", ...objectives.map(({ name }) => name)]));
  return element("table", { id: "members" }, head, element("tbody", {}, row.members.map(line)));
}

function terms(row, columns) {
  return columns.filter(({ field }) => field in row).map(({ name, field }) => term(name, shown(row[field])));
}

function command(row) {
  const isDict = row.command.startsWith("{"); // which would only repeat the settings below it
  const text = element("pre", { hidden: isDict ? "" : undefined }, row.command);
  const copy = async ({ target }) => {
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(row.command);
      target.textContent = "Copied";
    } else {
      // A page that is served without TLS has no clipboard, and leaves the last step to the reader.
      text.hidden = false;
      getSelection().selectAllChildren(text);
    }
  };
  const label = element("small", {}, isDict ? "Configuration" : "Command");
  const top = element("div", { class: "heading" }, label, button("copy", copy, { class: "button" }, "Copy"));
  return row.command && element("div", { class: "command" }, top, text);
}
