// The top of the page: where the run stands, what to type next, and what needs a person.
import { answerForm, isFresh } from "./actions.js";
import { h } from "./dom.js";
import { notes } from "./notes.js";
import { dossierOf, isRunning, openTask, state } from "./state.js";
import { diffsView, fold } from "./task.js";
import { STATES, clock, command, counted, duration, itemsOf, matchesFilter, number, quoted, shellWord, someOf, stateOf, tag } from "./words.js";

/** @import {Task} from "./state.js" */

const NEEDS_SHOWN = 12;
/** An answered card stays so long, so that the next does not slide under the pointer. */
const LINGER_MS = 3000;
/** @type {Record<string, string>} */
const ENDINGS = {
  completed: "Finished", blocked: "Finished", waiting: "Stopped for an answer",
  models_away: "Stopped: the models stayed away", bad_input: "Stopped by an error", interrupted: "Interrupted",
};

/** A chore's items speak for it. */
const workTasks = () => state.tasks.filter((task) => !task.items);
export const now = () => (isRunning() ? Math.max(Date.now(), state.run.latest) : state.run.latest);

const inState = (/** @type {string} */ kind) => workTasks().filter((task) => stateOf(task) === kind);
const downServers = () => (isRunning() ? Object.entries(state.run.down) : []);

function upCommand() {
  const { graph, flags } = state.run;
  const models = flags.model_flags.map((/** @type {string} */ flag) => `--model ${shellWord(flag)}`);
  return command(["up", graph && graph !== "tasks.yml" && shellWord(graph), ...models].filter(Boolean).join(" "));
}

function diagnostics() {
  const total = (/** @type {string} */ name) => workTasks().reduce((sum, task) => sum + (task.diagnostics?.[name] ?? 0), 0);
  return { found: total("found"), held: total("held"), left: total("left") };
}

/** By the run's own pace, in diagnostics if it mends any, and otherwise in tasks. */
function outlook() {
  const { started, finished, mended, flags } = state.run;
  const [done, left, noun] = mended ? [mended, diagnostics().left, "diagnostics"] : [finished, inState("pending").length + inState("in_progress").length, "tasks"];
  const seconds = (now() - started) / 1000;
  const pace = done > 0 && left > 0 && `About ${duration((seconds * left) / done)} left, at ${number(Math.round((3600 * done) / seconds))} ${noun} an hour.`;
  const waiting = state.run.waits_until && `Only you can move it on. It waits until ${clock(state.run.waits_until)}.`;
  return [waiting || pace, flags.deadline && `It stops at ${clock(flags.deadline)}.`].filter(Boolean).join(" ");
}

/** A file with one diagnostic left is not completed, so a night of `mend` is counted in diagnostics. */
function progress() {
  const { found, held, left } = diagnostics();
  if (found > 0 && workTasks().every((task) => task.diagnostics)) return `${number(found - held - left)} of ${number(found)} diagnostics mended`;
  return `${inState("completed").length + inState("doubt").length} of ${workTasks().length - inState("cancelled").length} tasks completed`;
}

export function tabTitle() {
  const needy = inState("waiting").length + inState("blocked").length + inState("held").length + downServers().length;
  const done = inState("completed").length + inState("doubt").length;
  return `${needy ? `(${needy} need you) ` : ""}${done}/${workTasks().length - inState("cancelled").length} ${standing()} · smallcode-orch`;
}

function standing() {
  const { exit, started } = state.run;
  if (isRunning()) return downServers().length ? "Running, with a server down" : "Running";
  return ENDINGS[exit] ?? (started ? "Cut short" : "Not run yet");
}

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
  const count = (/** @type {string} */ kind) => inState(kind).length;
  const kinds = Object.keys(STATES).filter(count);
  const figure = (/** @type {string} */ value, /** @type {string} */ name) => h("span", "", h("b", "", value), ` ${name}`);
  const { found, held, left } = diagnostics();
  const unlisted = state.tasks.filter((task) => task.items && task.status === "pending" && itemsOf(task).length === 0).map((task) => task.id);
  const facts = [run.branch, standing(), run.started && `started ${new Date(run.started).toLocaleString()}`];
  const oninput = (/** @type {any} */ event) => {
    state.filter = event.target.value.toLowerCase().split(" ").filter(Boolean);
    state.render();
  };
  return h("header", { key: "headline" },
    h("div", "row spread",
      h("div", "", h("p", "soft", facts.filter(Boolean).join(" · ")),
        h("h1", "", progress())),
      h("input", { id: "filter", type: "search", placeholder: "Id, title, rule, status or doubt  ( / )", "aria-label": "Filter tasks", oninput })),
    state.filter.length > 0 && h("p", { id: "matches", class: "soft" }, `The filter finds ${counted(state.tasks.filter((task) => matchesFilter(task)).length, "task")}.`),
    found > 0 && h("p", "", h("b", "", `Diagnostics: ${number(found)} → ${number(left + held)}`), held > 0 && `, of which held fixes would mend ${number(held)}`),
    isRunning() && h("p", { id: "outlook" }, outlook()),
    unlisted.length > 0 && h("p", "soft", `The items of ${someOf(unlisted)} are not listed yet, and so not counted.`),
    run.resumed && h("p", "step odd", "The run before this one was killed, and this one resumed its work.", run.resumed.length > 0 && ` It had cut short ${someOf(run.resumed)}.`),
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
    h("p", "note", kind === "waiting" ? task.question.problem : quoted(task.note ?? "")),
    task.on_branch && !task.diagnostics && h("p", "", h("b", "", "Its code is on the branch."), " Reject it, or have it mended."),
    task.hints.length > 0 && h("p", "soft", `You said: ${task.hints.at(-1)}`),
    kind === "blocked" && fold(`diff ${task.id}`, "Its changes", () => diffsView(task, dossierOf(task))),
    answerForm(task));
}

/** A card stays while it has words, the focus or a fresh answer, whatever becomes of its task. */
function isInUse(/** @type {Task} */ task) {
  const name = `answer ${task.id}`;
  return notes.drafts.has(name) || isFresh(name, LINGER_MS) || (document.activeElement?.matches("#needs *") && document.activeElement.getAttribute("data-draft") === name);
}

export function needsView() {
  const needy = state.tasks.filter((task) => ["waiting", "blocked"].includes(stateOf(task)) || isInUse(task));
  const shown = needy.filter((task) => matchesFilter(task) || isInUse(task));
  const rest = shown.slice(NEEDS_SHOWN).filter((task) => !isInUse(task));
  const unfinished = isRunning() ? 0 : inState("pending").length;
  const link = (/** @type {Task} */ task) => h("button", { class: "link", onclick: () => openTask(task.id) }, task.id);
  const listed = (/** @type {string} */ kind, /** @type {string} */ words) => {
    const tasks = inState(kind).filter((task) => matchesFilter(task));
    return tasks.length > 0 && h("div", `card ${kind} row`, `${counted(tasks.length, "task")} ${words}:`, tasks.slice(0, NEEDS_SHOWN).map(link), tasks.length > NEEDS_SHOWN && "and more");
  };
  const cards = [
    downServers().map(([server, since]) => h("div", { key: server, class: "card blocked" }, `${server} has been down since ${clock(since)}. The run goes on with it when it is back.`)),
    unfinished > 0 && h("div", "card pending", `Nothing is running, with ${counted(unfinished, "task")} still to do. `, upCommand(), " goes on."),
    listed("held", "held, to keep or reject"),
    listed("doubt", "landed in doubt"),
    shown.filter((task) => !rest.includes(task)).map(needCard),
    rest.length > 0 && fold("more needs", `${rest.length} more that are blocked or waiting`, () => rest.map(needCard)),
  ];
  const nothing = state.filter.length ? "Nothing that the filter finds." : "Nothing. No task is blocked or waiting, and no work is in doubt.";
  return h("section", { key: "needs", id: "needs" }, h("h2", "", "Needs you"), cards, !cards.flat().some(Boolean) && h("div", "card completed", nothing));
}

/** What needs a person lies below the review, so the top of the page leads there. */
export function needsLink() {
  const count = inState("waiting").length + inState("blocked").length;
  const onclick = () => document.getElementById("needs")?.scrollIntoView();
  return count > 0 && h("p", "", h("button", { class: "link", onclick }, `${counted(count, "task")} blocked or waiting, under “Needs you”`));
}
