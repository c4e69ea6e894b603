// Building elements. Strings only ever become text nodes, so no name can become markup.

const SVG = "http://www.w3.org/2000/svg";

const ICONS = {
  live: "M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6M7 6.5a7.5 7.5 0 0 0 0 11M17 6.5a7.5 7.5 0 0 1 0 11",
  visits: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18m0 4v5l3 2",
  people:
    "M9 4a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M3 20a6 6 0 0 1 12 0M16 4.3a3.5 3.5 0 0 1 0 6.4M18 14.8a6 6 0 0 1 3 5.2",
  cameras: "M5 6h9a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2m11 5 5-3v8l-5-3",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 21a7 7 0 0 1 14 0",
  question: "M8.5 9a3.5 3.5 0 1 1 5.3 3c-1.1.7-1.8 1.3-1.8 2.5m0 3.5v.1",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  check: "m5 12.5 4.5 4.5L19 7.5",
  dash: "M6 12h12",
  warning: "M12 4 2.5 20h19zm0 6v4.5m0 2.5v.1",
  download: "M12 4v11m-4.5-4 4.5 4.5 4.5-4.5M5 20h14",
  upload: "M12 16V4.5M7.5 9 12 4.5 16.5 9M5 20h14",
  back: "m14 6-6 6 6 6",
  forward: "m10 6 6 6-6 6",
  zone: "M5 7l13-3 2 13-12 3z",
};

/** `h("a.button", {href, onclick}, ...children)`. Null and false are left out, as attributes and as children. */
export function h(name, ...parts) {
  return build((tag) => document.createElement(tag), name, parts);
}

export function svg(name, ...parts) {
  return build((tag) => document.createElementNS(SVG, tag), name, parts);
}

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
}

/**
 * Returns a function that makes `parent` show a list. `create(item)` gives `{node, update(item)}`.
 * Nodes that stay are kept in place, so a refresh takes neither the focus nor a picture that has loaded.
 */
export function keyedList(parent, create, keyOf = (item) => item.id) {
  const rows = new Map();
  return (items) => {
    const wanted = new Set(items.map(keyOf));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      row.node.remove();
      rows.delete(key);
    }
    items.forEach((item, place) => {
      if (!rows.has(keyOf(item))) rows.set(keyOf(item), create(item));
      const row = rows.get(keyOf(item));
      const json = JSON.stringify(item);
      if (row.json !== json) row.update(item);
      row.json = json;
      if (parent.children[place] !== row.node) parent.insertBefore(row.node, parent.children[place] ?? null);
    });
    return rows;
  };
}

/** Returns a function that fills `node` with `render(value)`, whenever the value is new. */
export function slot(node, render) {
  let shown;
  return (value) => {
    const json = JSON.stringify(value);
    if (json !== shown) fill(node, render(value));
    shown = json;
  };
}

function build(create, name, parts) {
  const [tag, ...classes] = name.split(".");
  const node = create(tag);
  if (classes.length) node.classList.add(...classes);
  if (parts[0]?.constructor === Object) set(node, parts.shift());
  fill(node, parts);
  return node;
}
