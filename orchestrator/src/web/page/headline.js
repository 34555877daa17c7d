// The top of the page: where the run stands, what to type next, and what needs a person.
import { answerForm } from "./actions.js";
import { h } from "./dom.js";
import { dossierOf, isRunning, openTask, state } from "./state.js";
import { diffsView, fold } from "./task.js";
import { STATES, command, counted, duration, matchesFilter, number, quoted, shellWord, stateOf, tag } from "./words.js";

/** @import {Task} from "./state.js" */

const NEEDS_SHOWN = 12;
/** @type {Record<string, string>} */
const ENDINGS = {
  completed: "Finished", blocked: "Finished", waiting: "Stopped for an answer",
  models_away: "Stopped: the models stayed away", bad_input: "Stopped by an error", interrupted: "Interrupted",
};

/** A chore's items speak for it. */
const workTasks = () => state.tasks.filter((task) => !task.items);
const upCommand = () => command(!state.run.graph || state.run.graph === "tasks.yml" ? "up" : `up ${shellWord(state.run.graph)}`);
export const now = () => (isRunning() ? Math.max(Date.now(), state.run.latest) : state.run.latest);

function nextSteps() {
  if (isRunning()) return [command("stop"), " ends the run."];
  const isOpen = workTasks().some((task) => !["completed", "cancelled"].includes(task.status));
  return [
    isOpen && [upCommand(), " goes on with what is left. "],
    state.run.tip && !state.isServed && [command("review"), " lets you reject and revise. "],
    state.run.tip && [command("accept"), " merges the branch."],
    !isOpen && !state.run.tip && "nothing. The branch has no work that HEAD lacks.",
  ];
}

export function headlineView() {
  const { run } = state;
  const count = (/** @type {string} */ kind) => workTasks().filter((task) => stateOf(task) === kind).length;
  const kinds = Object.keys(STATES).filter(count);
  const figure = (/** @type {string} */ value, /** @type {string} */ name) => h("span", "", h("b", "", value), ` ${name}`);
  const unended = run.running ? "Running" : run.started ? "Cut short" : "Not run yet";
  const facts = [run.branch, ENDINGS[run.exit] ?? unended, run.started && `started ${new Date(run.started).toLocaleString()}`];
  const oninput = (/** @type {any} */ event) => {
    state.filter = event.target.value.trim().toLowerCase();
    state.render();
  };
  return h("header", { key: "headline" },
    h("div", "row spread",
      h("div", "", h("p", "soft", facts.filter(Boolean).join(" · ")),
        h("h1", "", `${count("completed") + count("doubt")} of ${workTasks().length - count("cancelled")} tasks completed`)),
      h("input", { id: "filter", type: "search", placeholder: "Id, title, status or doubt  ( / )", "aria-label": "Filter tasks", oninput })),
    h("div", "bar", kinds.filter((kind) => kind !== "cancelled").map((kind) => h("span", { key: kind, class: kind, style: { flex: count(kind) } }))),
    h("div", "row", kinds.map((kind) => tag(kind, `${count(kind)} ${STATES[kind][1]}`))),
    h("p", "figures soft", "The latest run:",
      figure(duration(run.started ? (now() - run.started) / 1000 : 0), "in all"),
      figure(duration(run.model_seconds), "in models"),
      figure(duration(run.check_seconds), "in checks"),
      figure(number(run.attempts), "attempts"),
      figure(number(run.usage.input + run.usage.output), "tokens")),
    run.reason && h("pre", "", run.reason),
    h("p", { id: "next" }, "Next: ", nextSteps()));
}

function needCard(/** @type {Task} */ task) {
  const kind = stateOf(task);
  return h("div", { key: task.id, class: `card ${kind}` },
    h("div", "row", tag(kind), h("button", { class: "link", onclick: () => openTask(task.id) }, task.id), h("span", "soft", task.title)),
    h("p", "", kind === "waiting" ? task.question.problem : quoted(task.note ?? "")),
    task.on_branch && h("p", "", h("b", "", "Its code is on the branch."), " Reject it, or have it mended."),
    task.hints.length > 0 && h("p", "soft", `You said: ${task.hints.at(-1)}`),
    kind === "blocked" && fold(`diff ${task.id}`, "Its changes", () => diffsView(task, dossierOf(task))),
    answerForm(task));
}

export function needsView() {
  const inState = (/** @type {string} */ kind) => state.tasks.filter((task) => stateOf(task) === kind);
  const needy = [...inState("waiting"), ...inState("blocked")];
  const shown = needy.filter(matchesFilter);
  const rest = shown.slice(NEEDS_SHOWN);
  const unfinished = isRunning() ? 0 : workTasks().filter((task) => stateOf(task) === "pending").length;
  const doubted = inState("doubt");
  const held = inState("held");
  const link = (/** @type {Task} */ task) => h("button", { class: "link", onclick: () => openTask(task.id) }, task.id);
  return h("section", { key: "needs", id: "needs" },
    h("h2", "", "Needs you"),
    unfinished > 0 && h("div", "card pending", `Nothing is running, with ${counted(unfinished, "task")} still to do. `, upCommand(), " goes on."),
    held.length > 0 && h("div", "card held row", `${counted(held.length, "task")} held, to keep or reject:`, held.map(link)),
    doubted.length > 0 && h("div", "card doubt row", `${counted(doubted.length, "task")} landed in doubt:`, doubted.map(link)),
    shown.slice(0, NEEDS_SHOWN).map(needCard),
    rest.length > 0 && fold("more needs", `${rest.length} more that are blocked or waiting`, () => rest.map(needCard)),
    needy.length + unfinished + held.length + doubted.length === 0 && h("div", "card completed", "Nothing. No task is blocked or waiting, and no work is in doubt."));
}
