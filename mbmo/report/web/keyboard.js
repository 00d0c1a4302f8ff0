// The arrow keys move the choice from wherever it can be made: ← and → along the front, ↑ and ↓ through the table.

import { neighbour } from "choice";
import { $ } from "dom";
import { choose } from "state";
import { nextListed } from "table";

const MOVES = {
  ArrowLeft: () => neighbour(-1),
  ArrowRight: () => neighbour(1),
  ArrowUp: () => nextListed(-1),
  ArrowDown: () => nextListed(1),
};

addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  const place = target.closest("#offers, .chart, #card .heading, #table tbody");
  if (!place || !MOVES[key] || altKey || ctrlKey || metaKey) return;
  event.preventDefault();
  const [row, inTable] = [MOVES[key](), place.matches("tbody")];
  if (row) choose(row);
  if (inTable) $("#table [aria-current=true] button")?.focus();
});
