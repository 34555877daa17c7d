// Numbers, times and tasks' states, in words.
import { h } from "./dom.js";
import { isRunning, state } from "./state.js";

/** @import {Task} from "./state.js" */

/** @type {Record<string, [string, string]>} Each state's symbol and name. */
export const STATES = {
  completed: ["✓", "completed"],
  doubt: ["!", "in doubt"],
  held: ["‖", "held"],
  blocked: ["✗", "blocked"],
  waiting: ["?", "waiting"],
  in_progress: ["▸", "in progress"],
  pending: ["·", "pending"],
  cancelled: ["–", "cancelled"],
};

export const number = (/** @type {number} */ count) => count.toLocaleString("en");
export const counted = (/** @type {number} */ count, /** @type {string} */ noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const clock = (/** @type {number} */ at) => new Date(at).toLocaleTimeString([], { hour12: false });
export const tag = (/** @type {string} */ kind, text = STATES[kind][1]) => h("span", `tag ${kind}`, text);
export const quoted = (/** @type {string} */ text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", "", part) : part));
export const shellWord = (/** @type {string} */ text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
export const command = (/** @type {string} */ words) => h("code", "", `smallcode-orch ${words}`);

export function duration(/** @type {number} */ seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export function stateOf(/** @type {Task} */ task) {
  if (task.status === "in_progress" && !isRunning()) return "pending";
  if (task.items && task.status === "pending" && isRunning() && itemsOf(task).some((item) => item.status === "in_progress")) return "in_progress";
  if (task.status === "pending" && task.question) return "waiting";
  if (task.status === "blocked" && task.held) return "held";
  return task.status === "completed" && task.doubts.length ? "doubt" : task.status;
}

/** Why a pending task is not running. It follows what the task needs to the one that is stuck. */
export function obstacle(/** @type {Task} */ task) {
  if (stateOf(task) !== "pending" || task.items) return "";
  if (task.cut_short || task.status === "in_progress") return "was cut short";
  const needed = new Set(task.needs);
  for (const id of needed) {
    const need = state.byId.get(id);
    if (!need || need.status === "completed") continue;
    const stuck = [need, ...(need.items ? itemsOf(need).filter((item) => item.status !== "cancelled") : [])]
      .find((one) => ["blocked", "held", "cancelled", "waiting"].includes(stateOf(one)));
    if (stuck) return `needs ${stuck.id}, which is ${stateOf(stuck)}`;
    for (const earlier of need.needs) needed.add(earlier);
  }
  return "";
}

export const itemsOf = (/** @type {Task} */ chore) => state.tasks.filter((task) => task.chore === chore.id);

/** Every word must be in the task's own, or in `more`. */
export function matchesFilter(/** @type {Task} */ task, more = "", words = state.filter) {
  if (words.length === 0) return true;
  const text = `${task.id} ${task.title} ${STATES[stateOf(task)][1]} ${task.status} ${task.doubts.length ? "doubtful doubts" : ""} ${more}`.toLowerCase();
  return words.every((word) => text.includes(word));
}

export const someOf = (/** @type {string[]} */ names, most = 8) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
