// Every text enters the page through here, as a text node or an attribute.

const svgTags = new Set(["svg", "g", "rect", "line", "text", "title"]);
const handlers = ["onclick", "onsubmit", "oninput", "onchange"];

// h("a.button", {href}, "text") makes an element. Null, false and "" children are left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const inSVG = svgTags.has(tag) || tag === "svg:a";
  const element = inSVG ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", "")) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...rest.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

// show makes parent hold the nodes, changing only what differs, so that focus, selection and typing last through a refresh.
export function show(parent, ...nodes) {
  syncChildren(parent, [...h("div", ...nodes).childNodes]);
}

function syncChildren(parent, wanted) {
  const keyOf = (node) => node.nodeName + " " + (node.dataset?.key ?? "");
  let next = parent.firstChild;
  for (const node of wanted) {
    // A row keeps its element when others come or go, so a focused button never changes its meaning.
    let match = next;
    while (match && keyOf(match) !== keyOf(node)) match = node.dataset?.key ? match.nextSibling : null;
    if (!match) {
      parent.insertBefore(node, next);
      continue;
    }
    while (next !== match) next = drop(next);
    sync(match, node);
    next = match.nextSibling;
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function sync(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of handlers) old[name] = fresh[name];
  const value = fresh.value;
  syncChildren(old, [...fresh.childNodes]);
  if (old.dataset.follows !== undefined && old !== document.activeElement) old.value = value;
}
