// Verdicts wait until they are applied, so a stray key changes nothing. Here they are given, undone, applied and accepted.
import { act, isBusy } from "./actions.js";
import { h } from "./dom.js";
import { notes, saveNotes } from "./notes.js";
import { state } from "./state.js";
import { counted, someOf, stateOf, tag } from "./words.js";

/** @import {Piece} from "./state.js" */
/** @import {Verdict} from "./notes.js" */

/** @type {{before: [string, Verdict | undefined][], back: () => void}[]} */
const undoable = [];
const LOOKS = { keep: ["completed", "to keep"], reject: ["blocked", "to reject"], revise: ["waiting", "to revise"] };

function put(/** @type {string} */ id, /** @type {Verdict | undefined} */ verdict) {
  if (verdict) notes.verdicts.set(id, verdict);
  else notes.verdicts.delete(id);
}

/** `back` returns to the place where it was given. */
export function give(/** @type {Piece[]} */ pieces, /** @type {Verdict} */ verdict, /** @type {() => void} */ back) {
  undoable.push({ before: pieces.map(({ id }) => [id, notes.verdicts.get(id)]), back });
  for (const { id } of pieces) put(id, verdict);
  saveNotes();
}

export function undo() {
  const last = undoable.pop();
  for (const [id, verdict] of last?.before ?? []) put(id, verdict);
  saveNotes();
  last?.back();
}

export const canUndo = () => undoable.length > 0;

/** To keep what has landed needs no doing. */
export const waiting = () => [...notes.verdicts].filter(([id, { is }]) => state.pieces.has(id) && (is !== "keep" || state.pieces.get(id)?.place === "held"));

export function verdictTags(/** @type {Piece[]} */ pieces) {
  return Object.entries(LOOKS).map(([is, [tone, words]]) => {
    const count = pieces.filter(({ id }) => notes.verdicts.get(id)?.is === is).length;
    return count > 0 && tag(tone, count === pieces.length ? words : `${count} ${words}`);
  });
}

export async function applyVerdicts() {
  const sent = waiting();
  if (sent.length === 0 || isBusy("review")) return;
  const counts = Object.keys(LOOKS).map((kind) => [kind, sent.filter(([, { is }]) => is === kind).length]);
  const words = counts.filter(([, count]) => count).map(([kind, count]) => `${kind} ${count}`).join(", ");
  if (!confirm(`On ${state.run.branch}: ${words}?\n\nThe checks run first. This cannot be undone from here.`)) return;
  const reply = await act("review", "/apply", Object.fromEntries(sent), `Checking ${state.run.branch} with your verdicts…`);
  if (!reply) return;
  // A verdict that was given meanwhile stays.
  for (const [id, verdict] of sent) if (notes.verdicts.get(id) === verdict && !reply.left[id]) notes.verdicts.delete(id);
  undoable.length = 0;
  saveNotes();
  state.render();
}

function accept() {
  const { branch, into, tip } = state.run;
  const work = state.tasks.filter((task) => task.on_branch);
  const landed = [...state.pieces.values()].filter((piece) => piece.place === "landed");
  const unread = landed.filter(({ id }) => !notes.read.has(id)).length;
  const listed = (/** @type {string} */ title, /** @type {any[]} */ tasks) => tasks.length > 0 && `${title}: ${someOf(tasks.map((task) => task.id))}.`;
  const lines = [
    `Merge the work of ${counted(work.length, "task")} from ${branch} into ${into}?`,
    unread > 0 && `You have not looked at ${unread} of its ${counted(landed.length, "change")}.`,
    listed("In doubt, or not done", work.filter((task) => task.concerns.length)),
    listed("Held work stays out", state.tasks.filter((task) => stateOf(task) === "held")),
  ];
  if (!isBusy("review") && confirm(lines.filter(Boolean).join("\n\n"))) act("review", "/accept", { tip, into }, "Merging…");
}

/** Verdicts come first, so that nothing is merged that the person has just rejected. */
export function finishButton() {
  const count = waiting().length;
  if (!state.isServed) return false;
  if (count > 0) return h("button", { key: "apply", class: "primary", "aria-keyshortcuts": "a", onclick: applyVerdicts }, `Apply ${counted(count, "verdict")}`, h("kbd", { "aria-hidden": "true" }, "a"));
  return state.run.tip && !state.run.running && h("button", { key: "accept", class: "primary", onclick: accept }, `Accept into ${state.run.into}`);
}
