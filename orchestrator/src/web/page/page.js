// Puts the page together, and takes its keys.
import { h, patch } from "./dom.js";
import { tasksView } from "./graph.js";
import { headlineView, needsLink, needsView, tabTitle } from "./headline.js";
import { loadNotes, notes } from "./notes.js";
import { REVIEW_KEYS, reviewView } from "./review.js";
import { machinesView, serversView, timelineView } from "./servers.js";
import { follow, isRunning, located, openTask, state } from "./state.js";
import { taskView } from "./task.js";
import { quoted } from "./words.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/** When a box is taken from under a typist, the rest of the sentence is no command. */
const PAUSE_MS = 2000;
let strayAt = 0;
let hasLeftBox = false;

/** A run needs answers first, and a morning its review. */
function sections() {
  const urgent = isRunning() ? [needsView(), reviewView()] : [needsLink(), reviewView(), needsView()];
  return [headlineView(), urgent, tasksView(), timelineView(), serversView(), machinesView()];
}

state.render = () => {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const said = state.problem || notes.problem;
  const problem = said && h("p", { id: "problem", class: "step odd", role: "status" }, quoted(said));
  patch(main, [problem, state.run.version && sections()]);
  if (state.run.version) document.title = tabTitle();
  const opened = state.byId.get(located("task"));
  patch(dialog, [opened && taskView(opened)]);
  if (opened && !dialog.open) dialog.showModal();
  else if (!opened && dialog.open) dialog.close();
  // An element that has changed places has lost the focus.
  else if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
  if (focused instanceof HTMLInputElement && !focused.isConnected && !hasLeftBox) strayAt = Date.now();
};

addEventListener("popstate", state.render);
dialog.addEventListener("close", () => dialog.open || !located("task") || openTask(""));
dialog.addEventListener("click", (event) => {
  if (event.target === dialog && event.offsetX < 0) openTask("");
});

document.addEventListener("keydown", (event) => {
  hasLeftBox = event.key === "Enter" || event.key === "Escape";
  const isStray = Date.now() - strayAt < PAUSE_MS && event.key !== "Escape";
  strayAt = isStray ? Date.now() : 0;
  const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox" && event.key !== "Escape";
  if (isTyping || isStray || (event.repeat && !"jk".includes(event.key)) || dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = event.key === "/" ? () => document.getElementById("filter")?.focus() : REVIEW_KEYS[event.key];
  if (!action) return;
  if (event.key !== "Escape") event.preventDefault();
  action();
});

loadNotes().then(follow);
