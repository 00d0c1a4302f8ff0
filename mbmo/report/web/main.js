// The page: any change of the state renders all of it, and the costly parts skip what has not changed.

import { renderCard } from "card";
import { save, settled } from "charts";
import { renderChoice } from "choice";
import { $$ } from "dom";
import "keyboard";
import { follow } from "live";
import { update } from "state";
import { renderStudy } from "study";
import { renderTable } from "table";

let renderings = 0;

async function render() {
  const rendering = ++renderings;
  delete document.body.dataset.drawn;
  renderCard();
  renderTable();
  renderChoice();
  renderStudy();
  await settled();
  if (rendering === renderings) document.body.dataset.drawn = "yes";
}

addEventListener("update", render);
addEventListener(
  "resize",
  vega.debounce(150, () => update()),
);
addEventListener("beforeprint", () => update({ printing: true }));
addEventListener("afterprint", () => update({ printing: false }));
for (const button of $$("[data-save]"))
  button.onclick = () => save(button.closest("figure"), button.dataset.save);

render();
if (document.body.dataset.updates) follow(document.body.dataset.updates);
