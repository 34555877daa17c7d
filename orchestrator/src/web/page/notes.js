// What the review remembers: its place, what has been read, drafts and verdicts. The server keeps them in a file.
import { ask, explain, state } from "./state.js";

/** @typedef {{is: "keep" | "reject" | "revise", words?: string, cascades?: boolean}} Verdict */

export const notes = {
  place: "",
  /** @type {Set<string>} */
  read: new Set(),
  /** @type {Map<string, string>} By the form that each was typed in. */
  drafts: new Map(),
  /** @type {Map<string, Verdict>} By piece. They do nothing until they are applied. */
  verdicts: new Map(),
  problem: "",
};

let saving = Promise.resolve();
let isWaiting = false;
/** As this page last read or sent them. The server stores only what differs from that. */
let stored = {};

export async function loadNotes() {
  if (!state.isServed) return;
  try {
    const { place, read, drafts, verdicts } = await ask("/notes", {});
    stored = { place, read, drafts, verdicts };
    Object.assign(notes, { place, read: new Set(read), drafts: new Map(Object.entries(drafts)), verdicts: new Map(Object.entries(verdicts)) });
  } catch (error) {
    notes.problem = explain(error);
  }
}

/** One request is under way at a time, and the next has all that changed meanwhile. */
export function saveNotes() {
  if (!state.isServed || isWaiting) return;
  isWaiting = true;
  const send = async () => {
    isWaiting = false;
    const read = [...notes.read].filter((id) => state.pieces.has(id));
    const now = { place: notes.place, read, drafts: Object.fromEntries(notes.drafts), verdicts: Object.fromEntries(notes.verdicts) };
    await ask("/notes", {}, [stored, now]);
    stored = now;
  };
  saving = saving.then(send).then(() => "", explain).then((problem) => {
    notes.problem = problem;
  });
}
