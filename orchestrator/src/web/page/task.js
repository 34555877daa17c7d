// One task: its diffs, its evidence, its history and its transcripts.
import { answerForm, keepButton, outcomeView } from "./actions.js";
import { h } from "./dom.js";
import { dossierOf, openTask, state } from "./state.js";
import { STATES, clock, counted, itemsOf, obstacle, quoted, stateOf, tag } from "./words.js";

/** @import {Task} from "./state.js" */

/** @type {Set<string>} */
const unfolded = new Set();

/** Its content is made only while it is open. */
export function fold(/** @type {string} */ key, /** @type {string} */ title, /** @type {() => any} */ content) {
  const ontoggle = (/** @type {any} */ event) => {
    unfolded[event.target.open ? "add" : "delete"](key);
    state.render();
  };
  return h("details", { key, ontoggle, open: unfolded.has(key) }, h("summary", "", title), unfolded.has(key) && content());
}

export function diffView(/** @type {string} */ diff) {
  const lines = () => {
    let isHeader = false;
    return diff.trimEnd().split("\n").map((line) => {
      isHeader = line.startsWith("diff --git ") || (isHeader && !line.startsWith("@@"));
      const kind = { "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "";
      return h("span", isHeader ? "soft" : kind, `${line}\n`);
    });
  };
  return h("pre", { class: "diff", same: diff }, lines);
}

export function diffsView(/** @type {Task} */ task, /** @type {any} */ dossier) {
  if (!dossier) return h("p", "soft", "Loading…");
  const { diff, has_landed, later_diff, is_cleaned, error } = dossier;
  const failed = has_landed ? later_diff : diff;
  const absence = is_cleaned ? "Its logs are gone, and with them any change that did not land." : !diff && "It has changed nothing.";
  return [
    has_landed && [h("h3", "", task.on_branch ? "On the branch" : "What landed"), diffView(diff)],
    failed && task.held && [h("h3", "", "Its held work"), diffView(failed)],
    failed && !task.held && [h("h3", "", has_landed ? "Its best change since, which has not passed" : "Its best change, which has not passed"), diffView(failed)],
    (error || absence) && h("p", "soft", error ? quoted(error) : absence),
  ];
}

export function evidenceView(/** @type {any} */ dossier) {
  const result = (/** @type {string} */ when, /** @type {any} */ check) =>
    check && h("div", `step ${check.exit_code === 0 ? "green" : "red"}`,
      h("b", "", `${when}: ${check.exit_code === 0 ? "passed" : "failed"}`), check.output && h("pre", "", check.output));
  const proof = (/** @type {any} */ { command, before, after }) => [h("p", "", h("code", "", command)), result("Before", before), result("After", after)];
  return dossier && [h("h3", "", "Its check"), dossier.evidence.length ? dossier.evidence.map(proof) : h("p", "soft", "No run of a check of its own is on record.")];
}

export function nodeView(/** @type {Task} */ task, /** @type {object=} */ style = undefined) {
  const kind = stateOf(task);
  const line = task.doing || task.items || obstacle(task) || task.title;
  return h("button", { key: task.id, class: `node ${kind}`, style, title: `${task.title} (${STATES[kind][1]})`, onclick: () => openTask(task.id) },
    h("b", "", `${STATES[kind][0]} ${task.id}`), h("span", "soft", line));
}

export const concernsView = (/** @type {Task} */ task) =>
  (task.on_branch && !task.held ? task.concerns : task.doubts).map((/** @type {string} */ text) => h("p", "step doubt", quoted(text)));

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
  const takesWords = !task.items && ["blocked", "waiting", "in_progress"].includes(stateOf(task));
  return h("div", { key: task.id },
    h("h2", "", h("span", "", `${task.id}: ${task.title}`), h("button", { onclick: () => openTask("") }, "Close")),
    h("div", "row", tag(stateOf(task)), h("span", "soft", facts.filter(Boolean).join(" · "))),
    concernsView(task),
    task.held && [keepButton(task, `keep ${task.id}`), outcomeView(`keep ${task.id}`)],
    task.status !== "completed" && !task.held && task.note && h("p", "", quoted(task.question?.problem ?? task.note)),
    takesWords && answerForm(task),
    task.items ? h("div", "nodes", itemsOf(task).map((item) => nodeView(item))) : diffsView(task, dossier),
    dossier?.lines.length > 0 && [h("h3", "", "Attempts and checks"), dossier.lines.map(step)],
    dossier?.transcripts.length > 0 && [h("h3", "", "Transcripts"), dossier.transcripts.map(transcript)]);
}
