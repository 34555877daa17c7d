// Sends an action once and shows its own result, and the forms that take a person's words.
import { h } from "./dom.js";
import { notes, saveNotes } from "./notes.js";
import { ask, explain, refresh, state } from "./state.js";
import { command, quoted, shellWord } from "./words.js";

/** @import {Task} from "./state.js" */

/** Longer than the slowest double click. */
export const SETTLE_MS = 800;

/** @type {Map<string, {isBusy: boolean, at: number, results: [boolean, string][]}>} By the place where each is shown. */
const outcomes = new Map();

export const isBusy = (/** @type {string} */ place) => outcomes.get(place)?.isBusy ?? false;
/** Whether something was done there so lately that another click there is still the same one. */
export const isFresh = (/** @type {string} */ place, ms = SETTLE_MS) => isBusy(place) || Date.now() - (outcomes.get(place)?.at ?? 0) < ms;
export const forget = (/** @type {string} */ place) => isBusy(place) || outcomes.delete(place);

/** Returns the server's reply, or nothing if the action failed or was not sent. */
export async function act(/** @type {string} */ place, /** @type {string} */ path, /** @type {object} */ body, busy = "Sending…") {
  if (isFresh(place)) return undefined;
  outcomes.set(place, { isBusy: true, at: 0, results: [[true, busy]] });
  state.render();
  const { reply, results } = await ask(path, {}, body).then(
    (reply) => ({ reply, results: reply.results ?? [[true, reply]] }),
    (error) => ({ reply: undefined, results: [[false, explain(error)]] }),
  );
  outcomes.set(place, { isBusy: false, at: reply ? Date.now() : 0, results });
  await refresh();
  return reply;
}

export function outcomeView(/** @type {string} */ place) {
  const results = outcomes.get(place)?.results ?? [];
  return h("div", { class: "outcome", role: "status" }, results.map(([isGood, text]) => h("p", `step ${isGood ? "plain" : "bad"}`, quoted(text))));
}

/** A form of one line. Its text is a draft, under `name`, until `send` says that it was taken. */
export function lineForm(/** @type {string} */ name, /** @type {string} */ label, /** @type {(words: string) => any} */ send, /** @type {any[]} */ ...controls) {
  const note = (/** @type {string} */ words) => {
    if (words) notes.drafts.set(name, words);
    else notes.drafts.delete(name);
    saveNotes();
  };
  const onsubmit = async (/** @type {any} */ event) => {
    event.preventDefault();
    const input = event.target.elements.words;
    const words = input.value;
    if (!words.trim() || !(await send(words)) || input.value !== words) return;
    input.value = "";
    note("");
    state.render();
  };
  const oninput = (/** @type {any} */ event) => note(event.target.value);
  const input = h("input", { name: "words", "data-draft": name, value: notes.drafts.get(name), placeholder: label, "aria-label": label, autocomplete: "off", oninput });
  return h("form", { key: name, class: "row", onsubmit }, input, controls);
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
  const send = (/** @type {string} */ text) => act(place, "/answer", { task: task.id, text });
  const choice = (/** @type {any} */ one, /** @type {number} */ at) => h("button", { class: "choice", onclick: () => send(String(at + 1)) }, label(one, at));
  const refusal = approaches.length > 0 && h("button", { type: "button", onclick: () => send("none") }, "None of these");
  return [
    approaches.map(choice),
    recommendation,
    lineForm(place, task.question ? "Your own words" : "A hint for the model", send, h("button", "", "Send"), refusal),
    outcomeView(place),
  ];
}
