// Following `mbmo report --watch`, which leaves scripts beside the page. Each calls `receive` with its value.

import { $, element } from "dom";
import { state, update } from "state";

const PAUSE = 1000; // milliseconds

let lastBeat, heardAt;

/** The script's value, or undefined if it is not there. */
function load(address) {
  return new Promise((resolve) => {
    const done = () => (script.remove(), resolve(undefined));
    const script = element("script", { src: `${address}?${Date.now()}`, onload: done, onerror: done });
    window.receive = resolve;
    document.head.append(script);
  });
}

/** A watcher that is killed leaves its files behind, so only a recent beat shows that it is there. */
function isAlive({ beat, patience }) {
  // Its clock may be another machine's, and counts only until this page has seen a beat change.
  if (beat !== lastBeat) heardAt = lastBeat ? Date.now() : Math.min(1000 * beat, Date.now());
  lastBeat = beat;
  return Date.now() - heardAt < 1000 * patience;
}

export async function follow(folder) {
  const pulse = await load(`${folder}/pulse.js`);
  const content = pulse && pulse.version !== state.content.version && (await load(`${folder}/content.js`));
  if (content) update({ content });
  const time = new Date(state.content.version / 1e6).toLocaleString();
  const status = pulse && isAlive(pulse) ? "Watching" : "Watching has stopped, so this page may be out of date";
  $("#live").hidden = false;
  $("#live").textContent = `${status}. Last change: ${time}.`;
  setTimeout(follow, PAUSE, folder);
}
