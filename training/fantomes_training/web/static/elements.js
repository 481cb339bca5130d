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

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// One of the symbols that index.html draws.
export const art = (name, className = name) =>
  svg("svg", { class: className, "aria-hidden": true }, svg("use", { href: `#art-${name}` }));

// The keys whose values are truthy, as a class attribute or as a phrase.
export const those = (flags, separator = " ") =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(separator);

// Replaces the children, and keeps the focus on the one with the same `data-key`.
export function redraw(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.filter(Boolean));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
