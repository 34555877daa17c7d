// The tasks: those with dependencies as a graph, and the others as a grid. A chore is one task that opens.
import { h } from "./dom.js";
import { state } from "./state.js";
import { nodeView } from "./task.js";
import { matchesFilter } from "./words.js";

/** @import {Task} from "./state.js" */
/** @typedef {{id: string, task?: Task, from: Slot[], top: number, height: number}} Slot A task, or a gap for its edges. */

const NODE_WIDTH = 220;
const COLUMN_WIDTH = 280;
const LETTERS_PER_LINE = 24;
const LINE_HEIGHT = 18;
const GAP = 8;
const MOST_ALONE = 300;

/** Each task's column, which is to the right of all that it needs. */
function depths(/** @type {Map<string, Task>} */ tasks) {
  const needsOf = (/** @type {Task} */ task) => [...new Set(task.needs)].filter((need) => tasks.has(need));
  const unmet = new Map([...tasks].map(([id, task]) => [id, needsOf(task).length]));
  const dependents = new Map([...tasks.keys()].map((id) => [id, /** @type {string[]} */ ([])]));
  for (const [id, task] of tasks) for (const need of needsOf(task)) dependents.get(need)?.push(id);
  const found = new Map([...unmet].filter(([, count]) => count === 0).map(([id]) => [id, 0]));
  for (const [id, depth] of found) {
    for (const dependent of dependents.get(id) ?? []) {
      unmet.set(dependent, (unmet.get(dependent) ?? 0) - 1);
      if (unmet.get(dependent) === 0) found.set(dependent, depth + 1);
    }
  }
  return found;
}

/** An edge that skips a column gets a gap of its own there, so that it passes behind no task. */
function columnsOf(/** @type {Map<string, Task>} */ tasks) {
  const depthOf = depths(tasks);
  /** @type {Map<string, Slot>[]} */
  const columns = [];
  for (const [id, depth] of depthOf) {
    const task = /** @type {Task} */ (tasks.get(id));
    const height = (Math.ceil((id.length + 2) / LETTERS_PER_LINE) + 1) * LINE_HEIGHT + 10;
    const slot = { id, task, from: /** @type {Slot[]} */ ([]), top: 0, height };
    (columns[depth] ??= new Map()).set(id, slot);
    for (const need of task.needs.filter((/** @type {string} */ need) => depthOf.has(need))) {
      /** @type {Slot} */
      let later = slot;
      for (let at = depth - 1; ; at--) {
        const known = columns[at].get(need);
        const earlier = known ?? { id: need, from: [], top: 0, height: 2 };
        columns[at].set(need, earlier);
        later.from.push(earlier);
        if (known) break;
        later = earlier;
      }
    }
  }
  return columns.map((column) => stacked([...column.values()]));
}

const middle = (/** @type {Slot} */ slot) => slot.top + slot.height / 2;

/** Puts each slot as near as it can be to the level of the topmost that leads to it. */
function stacked(/** @type {Slot[]} */ slots) {
  const wanted = new Map(slots.map((slot) => [slot, slot.from.length ? Math.min(...slot.from.map(middle)) : 0]));
  slots.sort((one, other) => (wanted.get(one) ?? 0) - (wanted.get(other) ?? 0));
  let free = 0;
  for (const slot of slots) {
    slot.top = Math.max(free, (wanted.get(slot) ?? 0) - slot.height / 2);
    free = slot.top + slot.height + GAP;
  }
  return slots;
}

function canvas(/** @type {Task[]} */ tasks) {
  const columns = columnsOf(new Map(tasks.map((task) => [task.id, task])));
  const placed = columns.flatMap((slots, at) => slots.map((slot) => ({ slot, left: at * COLUMN_WIDTH })));
  const bend = (COLUMN_WIDTH - NODE_WIDTH) / 2;
  const edges = placed.flatMap(({ slot, left }) => slot.from.map((from) => {
    const [start, end] = [middle(from), middle(slot)];
    return `M${left - 2 * bend},${start} C${left - bend},${start} ${left - bend},${end} ${left},${end} ${slot.task ? "" : `h${NODE_WIDTH}`}`;
  }));
  const bottom = placed.reduce((most, { slot }) => Math.max(most, slot.top + slot.height), 0);
  const style = { width: `${columns.length * COLUMN_WIDTH - 2 * bend}px`, height: `${bottom}px` };
  const nodes = placed.map(({ slot: { task, top, height }, left }) =>
    task && nodeView(task, { left: `${left}px`, top: `${top}px`, width: `${NODE_WIDTH}px`, height: `${height}px` }));
  return h("div", { class: "canvas", style }, h("svg", { style, "aria-hidden": "true" }, h("path", { class: "edge", d: edges.join(" ") })), nodes);
}

export function tasksView() {
  const shown = state.tasks.filter((task) => (state.filter.length ? matchesFilter(task) : !task.chore));
  const ids = new Set(shown.map((task) => task.id));
  const linked = new Set(shown.flatMap((task) => task.needs.filter((/** @type {string} */ need) => ids.has(need)).flatMap((/** @type {string} */ need) => [need, task.id])));
  const alone = shown.filter((task) => !linked.has(task.id));
  return h("section", { key: "tasks" },
    h("h2", "", "Tasks"),
    h("div", { id: "graph", class: "card" },
      linked.size > 0 && canvas(shown.filter((task) => linked.has(task.id))),
      alone.length > 0 && h("div", "nodes", alone.slice(0, MOST_ALONE).map((task) => nodeView(task))),
      alone.length > MOST_ALONE && h("p", "soft", `${alone.length - MOST_ALONE} more, which the filter finds.`),
      shown.length === 0 && h("p", "soft", "No task matches.")));
}
