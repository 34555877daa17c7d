// The review: each piece of work on the branch beside its evidence, doubtful work first.
import { act, isBusy, keepButton, lineForm, outcomeView } from "./actions.js";
import { h } from "./dom.js";
import { dossierOf, openTask, state } from "./state.js";
import { concernsView, diffsView, evidenceView } from "./task.js";
import { STATES, command, counted, matchesFilter, shellWord, stateOf, tag } from "./words.js";

/** @import {Task} from "./state.js" */

const review = {
  /** The task that is shown, and its place for when it leaves the list. */
  id: "",
  at: 0,
  /** @type {"" | "reject" | "revise"} */
  asking: "",
  /** @type {Set<string>} */
  seen: new Set(),
};

const onBranch = () => state.tasks.filter((task) => task.on_branch);
const isUrgent = (/** @type {Task} */ task) => Number(task.doubts.length > 0 || ["blocked", "cancelled"].includes(task.status));
const queue = () => state.tasks.filter((task) => task.on_branch || stateOf(task) === "held").filter(matchesFilter).sort((one, other) => isUrgent(other) - isUrgent(one));

function current() {
  const tasks = queue();
  const found = tasks.findIndex((task) => task.id === review.id);
  review.at = found >= 0 ? found : Math.max(0, Math.min(review.at, tasks.length - 1));
  // Words that were meant for a task that has gone must not be sent about the next.
  if (found < 0) review.asking = "";
  review.id = tasks[review.at]?.id ?? "";
  return tasks[review.at];
}

function select(/** @type {Task | undefined} */ task) {
  if (!task) return;
  review.seen.add(review.id);
  Object.assign(review, { id: task.id, asking: "" });
  state.render();
  document.querySelector("#queue [aria-current]")?.scrollIntoView({ block: "nearest" });
  const pane = document.getElementById("review");
  if (pane && Math.abs(pane.getBoundingClientRect().top) > innerHeight / 2) pane.scrollIntoView();
}

function askFor(/** @type {"" | "reject" | "revise"} */ action) {
  review.asking = state.isServed ? action : "";
  state.render();
  /** @type {HTMLElement | null} */ (document.querySelector("#pane form input"))?.focus();
}

/** @type {Record<string, () => void>} */
export const REVIEW_KEYS = {
  j: () => select(queue()[review.at + 1]),
  k: () => select(queue()[review.at - 1]),
  r: () => askFor("reject"),
  e: () => askFor("revise"),
  Escape: () => askFor(""),
};

function verdictForm(/** @type {Task} */ task) {
  const action = review.asking;
  const send = async (/** @type {any} */ { words, cascade }) => {
    const body = { task: task.id, text: words.value, cascade: cascade?.checked ?? false };
    const isDone = await act("review", `/${action}`, body, task.held ?? task.commit, action === "reject" ? `Checking the branch without ${task.id}…` : "Sending…");
    if (isDone && review.id === task.id) {
      askFor("");
      REVIEW_KEYS.j();
    }
    return isDone;
  };
  const controls = action === "reject"
    ? [h("label", "", h("input", { type: "checkbox", name: "cascade" }), " and what leans on it"), h("button", "danger", "Take it off the branch")]
    : [h("button", "primary", "Send it back")];
  return h("div", { key: `${action} ${task.id}` }, lineForm(action === "reject" ? "Why, if you like" : "What should change", send, controls));
}

function pane(/** @type {Task} */ task) {
  const dossier = dossierOf(task);
  const key = (/** @type {string} */ name, /** @type {string} */ label) =>
    h("button", { onclick: REVIEW_KEYS[name], "aria-keyshortcuts": name }, label, h("kbd", { "aria-hidden": "true" }, name));
  const id = shellWord(task.id);
  return h("div", { id: "pane" },
    h("div", "row", key("k", "Previous"), key("j", "Next"), keepButton(task, "review"), state.isServed && [key("r", "Reject"), key("e", "Revise")],
      h("button", { onclick: () => openTask(task.id) }, "History"), h("span", "soft", `${review.at + 1} of ${queue().length}`)),
    !state.isServed && h("p", "", command(`reject ${id}`), " ", command(`revise ${id} 'your words'`)),
    review.asking && verdictForm(task),
    h("h3", "title", `${task.id}: ${task.title} `, tag(stateOf(task))),
    task.model && h("p", "soft", `By ${task.model}${task.summary === task.title ? "" : `: ${task.summary}`}`),
    task.status === "pending" && task.hints.length > 0 && h("p", "", `You sent it back: ${task.hints.at(-1)}`),
    concernsView(task),
    h("div", "beside", h("div", "", diffsView(task, dossier)), h("div", "", evidenceView(dossier))));
}

function acceptButton() {
  const onclick = () => {
    const worrying = onBranch().filter((task) => task.concerns.length).map((task) => task.id);
    const warning = worrying.length ? `\n\nIn doubt, or not done: ${worrying.join(", ")}` : "";
    const question = `Merge the work of ${counted(onBranch().length, "task")} into your checkout?${warning}`;
    if (!isBusy("review") && confirm(question)) act("review", "/accept", { tip: state.run.tip }, "", "Merging…");
  };
  return state.isServed && state.run.tip && !state.run.running && h("button", { class: "primary", onclick }, "Accept the branch");
}

export function reviewView() {
  const shown = current();
  const entry = (/** @type {Task} */ task) =>
    h("button", { key: task.id, class: `node ${stateOf(task)}`, tabindex: task === shown ? "0" : "-1", "aria-current": task === shown && "true", onclick: () => select(task) },
      h("b", review.seen.has(task.id) ? "seen" : "", `${STATES[stateOf(task)][0]} ${task.id}`));
  const absence = onBranch().length ? "No work on the branch matches." : "No task's work waits on the branch.";
  return h("section", { key: "review", id: "review" },
    h("h2", "", "Review", acceptButton()),
    outcomeView("review"),
    shown ? h("div", "card review", h("nav", { id: "queue", "aria-label": "Work on the branch" }, queue().map(entry)), pane(shown)) : h("div", "card soft", absence));
}
