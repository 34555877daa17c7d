// One task: its diffs, its evidence, its history and its transcripts.
import { answerForm } from "./actions.js";
import { doubtView, filesView, patchView } from "./diff.js";
import { h } from "./dom.js";
import { notes } from "./notes.js";
import { dossierOf, isRunning, locate, openTask, state } from "./state.js";
import { STATES, clock, counted, itemsOf, matchesFilter, obstacle, quoted, stateOf, tag } from "./words.js";

/** @import {Task} from "./state.js" */

/** @type {Set<string>} */
const unfolded = new Set();
const ITEMS_SHOWN = 60;
const STEPS_SHOWN = 8;

/** Its content is made only while it is open. */
export function fold(/** @type {string} */ key, /** @type {string} */ title, /** @type {() => any} */ content) {
  const ontoggle = (/** @type {any} */ event) => {
    unfolded[event.target.open ? "add" : "delete"](key);
    state.render();
  };
  return h("details", { key, ontoggle, open: unfolded.has(key) }, h("summary", "", title), unfolded.has(key) && content());
}

export function diffsView(/** @type {Task} */ task, /** @type {any} */ dossier) {
  if (!dossier) return h("p", "soft", "Loading…");
  const { landed, held, failed, is_cleaned, error } = dossier;
  const nothing = task.status === "cancelled" ? "None of its work is on the branch." : "It has changed nothing.";
  const absence = is_cleaned ? "Its logs are gone, and with them any change that did not land." : !landed && !held && !failed && nothing;
  return [
    held && [h("h3", "", "Its held work"), filesView(`held ${task.id}`, held, task.doubts)],
    landed && [h("h3", "", task.on_branch ? "On the branch" : "What landed"), filesView(`landed ${task.id}`, landed, held ? [] : task.doubts)],
    failed && [h("h3", "", landed ? "Its best change since, which has not passed" : "Its best change, which has not passed"), patchView(failed)],
    (error || absence) && h("p", "soft", error ? quoted(error) : absence),
  ];
}

const ending = (/** @type {any} */ check) => (check.exit_code === 0 ? "passed" : "failed");

export function evidenceLine(/** @type {any} */ dossier) {
  const proof = (/** @type {any} */ { command, before, after }) =>
    h("span", "proof", h("code", "", command), before && ` ${ending(before)} before,`, after && [" ", tag(after.exit_code === 0 ? "green" : "red", `${ending(after)} after`)]);
  return dossier?.evidence.map(proof);
}

export function evidenceView(/** @type {any} */ dossier) {
  const result = (/** @type {string} */ when, /** @type {any} */ check) =>
    check && h("div", `step ${check.exit_code === 0 ? "green" : "red"}`, h("b", "", `${when}: ${ending(check)}`), check.output && h("pre", "", check.output));
  return dossier.evidence.map((/** @type {any} */ { command, before, after }) => [h("p", "", h("code", "", command)), result("Before", before), result("After", after)]);
}

export function nodeView(/** @type {Task} */ task, /** @type {object=} */ style = undefined) {
  const kind = stateOf(task);
  const line = (isRunning() && task.doing) || task.items || obstacle(task) || task.title;
  return h("button", { key: task.id, class: `node ${kind}`, style, title: `${task.title} (${STATES[kind][1]})`, onclick: () => openTask(task.id) },
    h("b", "", `${STATES[kind][0]} ${task.id}`), h("span", "soft", line));
}

let itemWords = "";

/** Those that need a person come first. */
function itemsView(/** @type {Task} */ chore) {
  const oninput = (/** @type {any} */ event) => {
    itemWords = event.target.value;
    state.render();
  };
  const items = itemsOf(chore).filter((item) => matchesFilter(item, "", itemWords.toLowerCase().split(" ")));
  items.sort((one, other) => Number(other.status === "blocked") - Number(one.status === "blocked"));
  return [
    h("div", "row", h("input", { type: "search", value: itemWords, placeholder: "Filter its items", "aria-label": "Filter its items", oninput })),
    h("div", "nodes", items.slice(0, ITEMS_SHOWN).map((item) => nodeView(item))),
    items.length > ITEMS_SHOWN && h("p", "soft", `${items.length - ITEMS_SHOWN} more, which the filter finds.`),
  ];
}

export function taskView(/** @type {Task} */ task) {
  const dossier = dossierOf(task);
  const step = (/** @type {any} */ line) =>
    h("div", `step ${line.tone}`, h("span", "soft", `${clock(line.at)} `), quoted(line.text), line.detail && h("pre", "", line.detail));
  const message = (/** @type {any} */ { speaker, text }) => [h("p", "soft", speaker), h("pre", "", text)];
  const transcript = (/** @type {any} */ { attempt, messages }) => fold(`${task.id} ${attempt}`, `Attempt ${attempt}`, () => messages.map(message));
  const facts = [
    task.commit && `commit ${task.commit.slice(0, 7)}`,
    obstacle(task) || (task.needs.length > 0 && `needs ${task.needs.join(", ")}`),
    task.items ?? counted(task.usage.input + task.usage.output, "token"),
  ];
  const takesWords = (!task.items && ["blocked", "waiting", "in_progress"].includes(stateOf(task))) || notes.drafts.has(`answer ${task.id}`);
  const [piece] = task.pieces ?? [];
  const toReview = () => {
    locate({ task: "", group: `${piece.place} ${piece.kind}`, piece: piece.id }, true);
    state.render();
    document.getElementById("review")?.scrollIntoView();
  };
  const earlier = dossier?.lines.slice(0, -STEPS_SHOWN) ?? [];
  return h("div", { key: task.id },
    h("h2", "", h("span", "", `${task.id}: ${task.title}`), h("button", { onclick: () => openTask("") }, "Close")),
    h("div", "row", tag(stateOf(task)), h("span", "soft", facts.filter(Boolean).join(" · ")),
      task.chore && h("button", { class: "link", onclick: () => openTask(task.chore) }, `All of ${task.chore}`),
      piece && h("button", { class: "link", onclick: toReview }, "Review it")),
    !task.diagnostics && task.doubts.map(doubtView),
    (task.diagnostics || (task.status !== "completed" && !task.held)) && task.note && h("p", "note", quoted(task.question?.problem ?? task.note)),
    takesWords && answerForm(task),
    task.items ? itemsView(task) : diffsView(task, dossier),
    dossier?.transcripts.length > 0 && [h("h3", "", "Transcripts"), dossier.transcripts.map(transcript)],
    dossier?.lines.length > 0 && [h("h3", "", "Attempts and checks"),
      earlier.length > 0 && fold(`steps ${task.id}`, counted(earlier.length, "earlier step"), () => earlier.map(step)), dossier.lines.slice(-STEPS_SHOWN).map(step)]);
}
