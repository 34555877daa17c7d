// The review: work in groups of one kind, held work first. A group is one decision, and opens into its pieces.
import { SETTLE_MS, forget, lineForm, outcomeView } from "./actions.js";
import { doubtView, filesView, rowsView, sizeView } from "./diff.js";
import { h } from "./dom.js";
import { notes, saveNotes } from "./notes.js";
import { dossierOf, locate, located, openTask, state } from "./state.js";
import { evidenceLine, evidenceView, fold } from "./task.js";
import { applyVerdicts, canUndo, finishButton, give, undo, verdictTags } from "./verdicts.js";
import { command, counted, matchesFilter, quoted, shellWord, stateOf, tag } from "./words.js";

/** @import {Group, Piece, Task} from "./state.js" */
/** @import {Verdict} from "./notes.js" */

const SAMPLES = 3;
/** @type {Record<string, string>} */
const PLACES = { held: "Held: not on the branch", landed: "On the branch", merged: "Merged already" };

const review = {
  /** What was last shown, and when something else took its place by itself. */
  shown: "",
  at: 0,
  movedAt: 0,
  /** @type {Piece[]} What the words that are being typed are about. */
  asked: [],
};

const taskOf = (/** @type {Piece} */ piece) => /** @type {Task} */ (state.byId.get(piece.task));

function shownGroups() {
  if (state.filter.length === 0) return state.groups;
  const narrowed = state.groups.map((group) => ({ ...group, pieces: group.pieces.filter((piece) => matchesFilter(taskOf(piece), `${group.name} ${piece.doubts}`)) }));
  return narrowed.filter((group) => group.pieces.length > 0);
}

/** The group, and the piece if the group is open. */
function current() {
  const groups = shownGroups();
  const found = groups.findIndex((group) => group.name === (located("group") || notes.place));
  const at = found >= 0 ? found : Math.max(0, Math.min(review.at, groups.length - 1));
  const group = /** @type {Group | undefined} */ (groups[at]);
  const inner = group?.pieces.findIndex((piece) => piece.id === located("piece")) ?? -1;
  return { groups, at, group, inner, chosen: inner >= 0 ? group?.pieces.slice(inner, inner + 1) ?? [] : group?.pieces ?? [] };
}

const sight = (/** @type {Piece[]} */ pieces) => `${pieces[0]?.id} ${pieces.length}`;

function select(/** @type {Group | undefined} */ group, /** @type {Piece=} */ piece = undefined) {
  for (const { id } of current().chosen) notes.read.add(id);
  if (group) {
    notes.place = group.name;
    locate({ group: group.name, piece: piece?.id ?? "" });
  }
  Object.assign(review, { shown: sight(current().chosen), movedAt: 0, asked: [] });
  forget("review");
  saveNotes();
  state.render();
  document.querySelector("#queue [aria-current]")?.scrollIntoView({ block: "nearest" });
  document.getElementById("review")?.scrollIntoView();
}

function step(/** @type {number} */ by) {
  const { groups, at, group, inner } = current();
  const piece = inner >= 0 ? group?.pieces[inner + by] : undefined;
  select(piece ? group : groups[at + by], piece);
}

function toggle() {
  const { group, inner } = current();
  if (group && group.pieces.length > 1) select(group, inner >= 0 ? undefined : group.pieces[0]);
}

/** What a verdict is about. It is nothing while the pane shows what the person has had no time to see. */
function subject(/** @type {boolean} */ isFile) {
  const { chosen } = current();
  if (!state.isServed || chosen[0]?.place === "merged" || Date.now() - review.movedAt < SETTLE_MS) return [];
  if (!isFile) return chosen;
  return chosen.length === 1 ? taskOf(chosen[0]).pieces.filter((/** @type {Piece} */ piece) => piece.place === chosen[0].place) : [];
}

function judge(/** @type {Piece[]} */ pieces, /** @type {Verdict} */ verdict) {
  const { group, inner } = current();
  if (pieces.length === 0) return false;
  give(pieces, verdict, () => select(group, group?.pieces[inner]));
  step(1);
  return true;
}

function askWords(/** @type {Piece[]} */ pieces) {
  review.asked = pieces;
  state.render();
  /** @type {HTMLElement | null} */ (document.querySelector("#pane form input"))?.focus();
}

/** @type {Record<string, () => void>} A capital is for the whole file. */
export const REVIEW_KEYS = {
  j: () => step(1),
  k: () => step(-1),
  o: toggle,
  y: () => judge(subject(false), { is: "keep" }),
  r: () => judge(subject(false), { is: "reject" }),
  e: () => askWords(subject(false)),
  Y: () => judge(subject(true), { is: "keep" }),
  R: () => judge(subject(true), { is: "reject" }),
  E: () => askWords(subject(true)),
  u: undo,
  a: applyVerdicts,
  Escape: () => askWords([]),
};

function keyButton(/** @type {string} */ name, /** @type {string} */ label) {
  // A verdict moves on, so the second click of a pair would judge the next.
  const onclick = () => {
    REVIEW_KEYS[name]();
    if ("yrYR".includes(name)) review.movedAt ||= Date.now();
  };
  return h("button", { key: name, onclick, "aria-keyshortcuts": name }, label, h("kbd", { "aria-hidden": "true" }, name));
}

function rejectionForm(/** @type {Piece} */ piece) {
  const verdict = notes.verdicts.get(piece.id);
  const change = (/** @type {object} */ fields) => {
    notes.verdicts.set(piece.id, { ...notes.verdicts.get(piece.id), is: "reject", ...fields });
    saveNotes();
  };
  const oninput = (/** @type {any} */ event) => change({ words: event.target.value });
  const onchange = (/** @type {any} */ event) => change({ cascades: event.target.checked });
  return verdict?.is === "reject" && h("div", "row",
    h("input", { value: verdict.words, placeholder: "Why, if you like", "aria-label": "Why, if you like", oninput }),
    h("label", "", h("input", { type: "checkbox", checked: verdict.cascades, onchange }), " and what leans on it (--cascade)"));
}

function fixView(/** @type {Piece} */ piece) {
  const { path, line, rows } = piece.fix;
  return h("div", { key: piece.id, class: "file" },
    h("p", "row name", h("b", "", `${path}:${line}`), verdictTags([piece]), h("button", { class: "link soft", onclick: () => openTask(piece.task) }, "The whole file's change")),
    rowsView(piece.id, rows, piece.doubts));
}

function workView(/** @type {Piece} */ piece) {
  const task = taskOf(piece);
  const dossier = dossierOf(task);
  const files = dossier?.[piece.place === "held" ? "held" : "landed"] ?? [];
  const doubts = piece.doubts.map((/** @type {any[]} */ [, text]) => text);
  const total = (/** @type {string} */ name) => files.reduce((/** @type {number} */ sum, /** @type {any} */ file) => sum + file[name], 0);
  return h("div", { key: piece.id, class: "work" },
    h("h3", "title", `${task.id}: ${task.title} `, tag(stateOf(task)), " ", verdictTags([piece])),
    h("p", "row", evidenceLine(dossier), h("span", "soft", counted(files.length, "file")), sizeView({ added: total("added"), removed: total("removed") }),
      h("button", { class: "link soft", onclick: () => openTask(task.id) }, "History")),
    task.summary && task.summary !== task.title && h("p", "", quoted(task.summary), task.model && h("span", "soft", ` (${task.model})`)),
    task.hints.map((/** @type {string} */ words) => h("p", "step plain", `You said: ${words}`)),
    [...new Set([...doubts, ...(piece.place === "landed" ? task.concerns : [])])].map(doubtView),
    rejectionForm(piece),
    !state.isServed && piece.place !== "merged" && h("p", "", (piece.place === "held" ? ["keep", "reject"] : ["reject"]).map((verb) => [command(`${verb} ${shellWord(task.id)}`), " "])),
    dossier ? filesView(piece.id, files, [...doubts, ...piece.unrun]) : h("p", "soft", "Loading…"),
    dossier?.error && h("p", "step bad", quoted(dossier.error)),
    dossier?.evidence.length > 0 && fold(`check ${task.id}`, "What its check printed", () => evidenceView(dossier)));
}

function extent(/** @type {Piece[]} */ pieces) {
  if (!pieces[0].fix) return counted(pieces.length, "task");
  return pieces.length === 1 ? "1 fix" : `${pieces.length} fixes in ${counted(new Set(pieces.map((piece) => piece.task)).size, "file")}`;
}

function pane() {
  const { groups, at, group, inner, chosen } = current();
  if (!group) return false;
  const isMany = group.pieces.length > 1;
  const mayJudge = state.isServed && group.place !== "merged";
  const revise = (/** @type {string} */ words) => judge(review.asked, { is: "revise", words });
  const unseen = chosen.length - SAMPLES;
  return h("div", { id: "pane" },
    h("div", "row tools", keyButton("k", "Previous"), keyButton("j", "Next"),
      mayJudge && [keyButton("y", "Keep"), keyButton("r", "Reject"), keyButton("e", "Revise")],
      isMany && keyButton("o", inner >= 0 ? "Close" : "Open"), canUndo() && keyButton("u", "Undo"), h("span", "soft", `${at + 1} of ${groups.length}`)),
    mayJudge && chosen.length === 1 && chosen[0].fix && h("div", "row", keyButton("Y", "Keep the file"), keyButton("R", "Reject the file"), keyButton("E", "Revise the file")),
    review.asked.length > 0 && lineForm(`revise ${review.asked[0].id}`, `What should change in ${review.asked[0].task}`, revise, h("button", "primary", "Send it back")),
    (isMany || chosen[0].fix) && h("h3", "title", `${group.kind} `, tag(group.place === "held" ? "held" : "completed", group.place), " ",
      h("span", "soft", inner >= 0 ? `${inner + 1} of ${extent(group.pieces)} ` : `${extent(group.pieces)} `), verdictTags(chosen)),
    chosen.some((piece) => taskOf(piece).is_cover) && h("p", "soft", "The expected values come from a run. They say what the code does, and not what it should do."),
    chosen.slice(0, SAMPLES).map((piece) => (piece.fix ? fixView(piece) : workView(piece))),
    unseen > 0 && h("p", "", h("button", { class: "link", onclick: toggle }, `${unseen} more. These ${SAMPLES} differ most; open the group to see each.`)));
}

export function reviewView() {
  const { groups, at, group: shown, chosen } = current();
  if (sight(chosen) !== review.shown) Object.assign(review, { movedAt: review.shown && chosen.length ? Date.now() : 0, shown: sight(chosen) });
  review.at = at;
  // Groups that arrive later must not push this one out of the pane.
  if (shown && state.filter.length === 0) notes.place = shown.name;
  const entry = (/** @type {Group} */ group, /** @type {number} */ index) => {
    const isRead = group.pieces.every(({ id }) => notes.read.has(id));
    const tone = group.pieces[0].fix ? { held: "held", landed: "completed" }[group.place] ?? "pending" : stateOf(taskOf(group.pieces[0]));
    return [
      group.place !== groups[index - 1]?.place && h("p", { key: group.place, class: "soft" }, PLACES[group.place]),
      h("button", { key: group.name, class: `node ${tone}`, tabindex: group === shown ? "0" : "-1", "aria-current": group === shown && "true", onclick: () => select(group) },
        h("b", isRead ? "seen" : "", group.kind), h("div", "soft", (group.pieces.length > 1 || group.pieces[0].fix) && `${extent(group.pieces)} `, verdictTags(group.pieces))),
    ];
  };
  return h("section", { key: "review", id: "review" },
    h("h2", "", "Review", finishButton()),
    outcomeView("review"),
    shown
      ? h("div", "card review", h("nav", { id: "queue", "aria-label": "Work to review" }, groups.map(entry)), pane())
      : h("div", "card soft", state.groups.length ? "No work matches." : "No work has landed or is held."));
}
