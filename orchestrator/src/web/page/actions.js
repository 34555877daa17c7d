// What changes something: answers, revisions, rejections and the merge.
import { h } from "./dom.js";
import { ask, explain, refresh, state } from "./state.js";
import { command, quoted, shellWord, stateOf } from "./words.js";

/** @import {Task} from "./state.js" */

/** @type {Map<string, {isBusy: boolean, hasFailed: boolean, text: string}>} By the place where each is shown. */
const outcomes = new Map();

export const isBusy = (/** @type {string} */ place) => outcomes.get(place)?.isBusy ?? false;

/** The key lets the server know a second click. Returns whether the action was done. */
export async function act(/** @type {string} */ place, /** @type {string} */ path, /** @type {object} */ body, /** @type {any} */ seen, busy = "Sending…") {
  if (isBusy(place)) return false;
  outcomes.set(place, { isBusy: true, hasFailed: false, text: busy });
  state.render();
  const outcome = await ask(path, {}, { ...body, key: JSON.stringify([path, body, seen]) }).then(
    (said) => ({ hasFailed: false, text: said ?? "Sent." }),
    (error) => ({ hasFailed: true, text: explain(error) }),
  );
  outcomes.set(place, { isBusy: false, ...outcome });
  await refresh();
  return !outcome.hasFailed;
}

export function outcomeView(/** @type {string} */ place) {
  const outcome = outcomes.get(place);
  return h("p", { class: `outcome ${outcome?.hasFailed ? "bad" : "plain"}`, role: "status" }, outcome && quoted(outcome.text));
}

/** A form of one line. Its text stays until `send` says that it was taken. */
export function lineForm(/** @type {string} */ label, /** @type {(fields: any) => Promise<boolean>} */ send, /** @type {any[]} */ ...controls) {
  const onsubmit = async (/** @type {any} */ event) => {
    event.preventDefault();
    const form = event.target;
    if (await send(form.elements)) form.reset();
  };
  return h("form", { class: "row", onsubmit }, h("input", { name: "words", placeholder: label, "aria-label": label, autocomplete: "off" }), controls);
}

export function answerForm(/** @type {Task} */ task) {
  const approaches = task.question?.approaches ?? [];
  const label = (/** @type {any} */ approach, /** @type {number} */ at) => [h("b", "", `${at + 1}. ${approach.name}`), h("span", "soft", approach.tradeoff)];
  const recommendation = task.question?.recommendation && h("p", "soft", `The model recommends: ${task.question.recommendation}`);
  if (!state.isServed) {
    const choices = approaches.map((/** @type {any} */ one, /** @type {number} */ at) => h("p", "choice", label(one, at)));
    return [choices, recommendation, h("p", "", command(`answer ${shellWord(task.id)} ${approaches.length ? "NUMBER" : "'your words'"}`))];
  }
  const place = `answer ${task.id}`;
  const send = (/** @type {string} */ text) => act(place, "/answer", { task: task.id, text }, task.attempts);
  const choice = (/** @type {any} */ one, /** @type {number} */ at) => h("button", { class: "choice", onclick: () => send(String(at + 1)) }, label(one, at));
  const refusal = approaches.length > 0 && h("button", { type: "button", onclick: () => send("none") }, "None of these");
  const prompt = task.question ? "Your own words" : "A hint for the model";
  return [
    approaches.map(choice),
    recommendation,
    lineForm(prompt, async ({ words }) => words.value.trim() !== "" && send(words.value), h("button", "", "Send"), refusal),
    outcomeView(place),
  ];
}

export function keepButton(/** @type {Task} */ task, /** @type {string} */ place) {
  if (stateOf(task) !== "held") return false;
  if (!state.isServed) return command(`keep ${shellWord(task.id)}`);
  const onclick = () => act(place, "/keep", { task: task.id }, task.held, `Checking the branch with ${task.id}…`);
  return h("button", { class: "primary", onclick }, "Keep");
}
