// A change, as numbered rows with each doubt under the line that it is about.
import { h } from "./dom.js";
import { state } from "./state.js";
import { counted, quoted } from "./words.js";

/** @typedef {[string, number?, number?, [string, string][]?]} Row Its mark, its two numbers and its parts. */
/** @typedef {[number | null, string][]} Remarks Each with its line. */

const NEAR = 3;
/** @type {Record<string, string>} */
const MARKS = { "+": "added", "-": "removed", "…": "gap" };
/** @type {Set<string>} The runs of unchanged lines that have been opened. */
const widened = new Set();

export const doubtView = (/** @type {string} */ text) => h("p", "step doubt", quoted(text));

function rowView(/** @type {Row} */ [mark, before, after, parts], /** @type {boolean} */ isUnrun) {
  const code = parts?.map(([kind, text]) => (kind ? h("span", kind, text) : text));
  return h("div", `line ${MARKS[mark] ?? ""} ${isUnrun ? "unrun" : ""}`, h("i", "", before), h("i", "", after), h("span", "code", mark, code));
}

/** A remark whose line is not among the rows comes after them. */
export function rowsView(/** @type {string} */ key, /** @type {Row[]} */ rows, /** @type {Remarks} */ remarks) {
  const isChange = (/** @type {Row} */ [mark]) => mark !== " ";
  const isShown = rows.map((_, at) => rows.slice(Math.max(0, at - NEAR), at + NEAR + 1).some(([mark]) => mark === "+" || mark === "-") || isChange(rows[at]));
  const left = new Set(remarks);
  const views = [];
  for (let at = 0; at < rows.length; at++) {
    const [name, next] = [`${key} ${at}`, isShown.indexOf(true, at)];
    const hidden = (next < 0 ? rows.length : next) - at;
    if (hidden > 0) {
      const onclick = () => widened.add(name) && state.render();
      const run = rows.slice(at, at + hidden);
      views.push(widened.has(name) ? run.map((row) => rowView(row, false)) : h("button", { class: "widen", onclick }, `Show ${counted(hidden, "more line")}`));
      at += hidden - 1;
      continue;
    }
    const own = remarks.filter((remark) => remark[0] && remark[0] === rows[at][2] && left.delete(remark));
    views.push([rowView(rows[at], own.some(([, text]) => text.includes("no test runs"))), own.map(([, text]) => doubtView(text))]);
  }
  return h("div", { key, class: "diff" }, views, [...left].map(([, text]) => doubtView(text)));
}

/** Those of the doubts that name a line of the file. */
function remarksOn(/** @type {string} */ path, /** @type {string[]} */ doubts) {
  return /** @type {Remarks} */ (doubts.map((text) => [Number.parseInt(text.split(`${path}:`)[1]), text]).filter(([line]) => line));
}

export const sizeView = (/** @type {any} */ { added, removed }) => [h("span", "count green", `+${added}`), h("span", "count red", `−${removed}`)];

export function filesView(/** @type {string} */ key, /** @type {any[]} */ files, /** @type {string[]} */ doubts) {
  const reveal = (/** @type {any} */ event, /** @type {number} */ at) => event.target.closest(".files").querySelectorAll(".file")[at].scrollIntoView();
  const entry = (/** @type {any} */ file, /** @type {number} */ at) =>
    h("li", "", h("button", { class: "link", onclick: (/** @type {Event} */ event) => reveal(event, at) }, file.path), sizeView(file));
  const whole = (/** @type {any} */ file) =>
    h("div", { key: file.path, class: "file" },
      h("p", "row name", h("b", "", file.path), sizeView(file), h("span", "soft", file.note)),
      rowsView(`${key} ${file.path}`, file.rows, remarksOn(file.path, doubts)));
  return h("div", { key, class: "files" }, files.length > 1 && h("ul", { "aria-label": "Changed files" }, files.map(entry)), files.map(whole));
}

/** Work that has not passed is kept only as a patch. */
export function patchView(/** @type {string} */ patch) {
  const lines = () => {
    let isHeader = false;
    return patch.trimEnd().split("\n").map((line) => {
      isHeader = line.startsWith("diff --git ") || (isHeader && !line.startsWith("@@"));
      return h("span", isHeader ? "soft" : MARKS[line[0]] ?? "", `${line}\n`);
    });
  };
  return h("pre", { class: "patch", same: patch }, lines);
}
