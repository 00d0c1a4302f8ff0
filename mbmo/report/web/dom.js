// Building elements. Strings only ever become text nodes, so users' text stays text.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Functions among the attributes are event handlers, such as `onclick`. Absent children are skipped. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** Replace the children. An element with the same `data-key` takes over the focus, and stays open. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  const opened = $$("details[open]", parent).map((details) => details.dataset.key);
  parent.replaceChildren(...present(children));
  for (const node of $$("[data-key]", parent)) {
    if (node.dataset.key === focused) node.focus({ preventScroll: true });
    if (opened.includes(node.dataset.key)) node.open = true;
  }
}

export function button(key, onclick, attributes, ...children) {
  // Safari does not focus a button that is clicked.
  const press = (event) => (event.currentTarget.focus(), onclick?.(event));
  return element("button", { type: "button", "data-key": key, onclick: press, ...attributes }, ...children);
}

/** Buttons of which one is pressed, if there is any choice. */
export function segments(parent, labels, pressed, press) {
  const segment = (label, i) => button(i, () => press(i), { "aria-pressed": i === pressed }, label);
  fill(parent, labels.length > 1 && labels.map(segment));
}

/** Unchanged options are left alone, since replacing them would close an open menu. */
export function options(select, labels, value) {
  const wanted = Object.entries(labels).map(([key, label]) => new Option(label, key));
  const same = wanted.length === select.length && wanted.every((option, i) => option.isEqualNode(select[i]));
  if (!same) fill(select, wanted);
  select.value = value;
}

/** A function of the same arguments as last time is not called again. */
export function remembering(compute) {
  let last, result;
  return (...given) => {
    if (!last || given.some((argument, i) => argument !== last[i]))
      [last, result] = [given, compute(...given)];
    return result;
  };
}
