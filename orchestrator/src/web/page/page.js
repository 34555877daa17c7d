// Puts the page together, and takes its keys.
import { h, patch } from "./dom.js";
import { tasksView } from "./graph.js";
import { headlineView, needsView } from "./headline.js";
import { REVIEW_KEYS, reviewView } from "./review.js";
import { machinesView, serversView, timelineView } from "./servers.js";
import { follow, isRunning, openTask, state } from "./state.js";
import { taskView } from "./task.js";
import { quoted } from "./words.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/** A run needs answers first, and a morning its review. */
function sections() {
  const urgent = isRunning() ? [needsView(), reviewView()] : [reviewView(), needsView()];
  return [headlineView(), urgent, tasksView(), timelineView(), serversView(), machinesView()];
}

state.render = () => {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const problem = state.problem && h("p", { class: "step odd", role: "status" }, quoted(state.problem));
  patch(main, [problem, state.run.version && sections()]);
  const opened = state.byId.get(state.opened);
  patch(dialog, [opened && taskView(opened)]);
  if (opened && !dialog.open) dialog.showModal();
  else if (!opened && dialog.open) dialog.close();
  // An element that has changed places has lost the focus.
  else if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
};

dialog.addEventListener("close", () => dialog.open || openTask(""));
dialog.addEventListener("click", (event) => {
  if (event.target === dialog && event.offsetX < 0) openTask("");
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.key !== "Escape";
  if (isTyping || dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = event.key === "/" ? () => document.getElementById("filter")?.focus() : REVIEW_KEYS[event.key];
  if (!action) return;
  if (event.key !== "Escape") event.preventDefault();
  action();
});

follow();
