// Brings elements into line with a description of them, so that focus, typed text, scrolling and open sections stay.
// Text is only ever set as text, so nothing from a model or a task is read as markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "title"]);

/**
 * @typedef {{tag: string, props: Record<string, any>, children: any[]}} View
 * Props are attributes, apart from `key` (identity among siblings), `same` (skip while it is unchanged),
 * `style` and the `on…` handlers.
 */

/** @type {WeakMap<Node, {key: string, view: View | string}>} */
const drawn = new WeakMap();

/** @type {(tag: string, props: string | Record<string, any>, ...children: any[]) => View} A string is the class. */
export const h = (tag, props, ...children) => ({ tag, props: typeof props === "string" ? { class: props } : props, children });

/**
 * A child is known by its key or else by its place, which one that is absent keeps.
 * @returns {[string, View | string][]}
 */
function keyed(/** @type {any[]} */ children, path = "") {
  return children.flatMap((child, at) => {
    if (typeof child === "function") return keyed([child()], `${path}${at}.`);
    if (Array.isArray(child)) return keyed(child, `${path}${at}.`);
    if (!child && child !== 0) return [];
    if (!child.tag) return [[`${path}${at}`, String(child)]];
    return [[`${child.tag}:${child.props.key ?? `${path}${at}`}`, child]];
  });
}

function create(/** @type {View | string} */ view) {
  if (typeof view === "string") return document.createTextNode("");
  return SVG_TAGS.has(view.tag) ? document.createElementNS("http://www.w3.org/2000/svg", view.tag) : document.createElement(view.tag);
}

function update(/** @type {any} */ node, /** @type {View | string} */ view, /** @type {any} */ before) {
  if (typeof view === "string") {
    if (view !== before) node.data = view;
    return;
  }
  const old = before?.props ?? {};
  if (view.props.same !== undefined && view.props.same === old.same) return;
  for (const name of Object.keys({ ...old, ...view.props })) {
    const value = view.props[name];
    if (value === old[name] || name === "key" || name === "same") continue;
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), listener);
    else if (value === undefined || value === null || value === false || value === "") node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  patch(node, view.children);
}

/** What a handler returns must not cancel its event. */
function listener(/** @type {Event} */ event) {
  const view = /** @type {View} */ (drawn.get(/** @type {Node} */ (event.currentTarget))?.view);
  view.props[`on${event.type}`]?.(event);
}

export function patch(/** @type {Element} */ parent, /** @type {any[]} */ children) {
  const wanted = new Map(keyed(children));
  const present = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key ?? "", node]));
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const node = present.get(key) ?? create(view);
    update(node, view, drawn.get(node)?.view);
    drawn.set(node, { key, view });
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
