// Builds the page's elements. Text always goes in as a text node, so no name can become markup.

export const SHORT_NAME = 16; // a longer name may not fit a line, so it is written out where it can wrap

export const byId = (id) => document.getElementById(id);

// An attribute that is null or undefined is left out, as is a child that is falsy. `onclick` and the like listen.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// One of the symbols that index.html draws.
export function art(name, className = name) {
  return svg("svg", { class: className, "aria-hidden": true }, svg("use", { href: `#art-${name}` }));
}

// The keys whose values are truthy, as a class attribute or as a phrase.
export function trueKeys(flags, separator = " ") {
  const names = Object.keys(flags).filter((name) => flags[name]);
  return names.join(separator);
}

// Shows each element whose id has a truthy value, and hides the others.
export function showOnly(flags) {
  for (const [id, shown] of Object.entries(flags)) byId(id).hidden = !shown;
}

// Replaces the children, and keeps the focus on the one with the same `data-key`.
export function redraw(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.filter(Boolean));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
