// What the page knows, and how it learns more.

const POLL_MS = 1000;
const MAX_CALLS = 10_000;
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");
const token = new URLSearchParams(location.search).get("token") ?? "";

/** @typedef {Record<string, any>} Task A row of the overview. */
/** @typedef {Record<string, any>} Piece What a verdict is given on: a task's work, or one fix. */
/** @typedef {{name: string, kind: string, place: string, pieces: Piece[]}} Group */

export const state = {
  /** @type {Record<string, any>} The overview, without its tasks and calls. */
  run: {},
  /** @type {Task[]} In the graph's order. */
  tasks: [],
  /** @type {Map<string, Task>} */
  byId: new Map(),
  /** @type {Group[]} In the order of the review. */
  groups: [],
  /** @type {Map<string, Piece>} */
  pieces: new Map(),
  /** @type {any[]} */
  calls: [],
  /** Whether there is a server that takes actions. */
  isServed: !embedded,
  problem: "",
  /** @type {string[]} */
  filter: [],
  render: () => {},
};

/** @type {Map<string, {version: string, value: any, isLoading: boolean}>} */
const dossiers = new Map();

/** The page's place is in its address, so that links, Back and a reload work. */
export const located = (/** @type {string} */ name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

export function locate(/** @type {Record<string, string>} */ changes, isStep = false) {
  const entries = Object.entries({ ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes });
  const hash = `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
  if (hash !== (location.hash || "#")) history[isStep ? "pushState" : "replaceState"](null, "", hash);
}

export const isRunning = () => state.isServed && state.run.running && !state.run.exit;

export async function ask(/** @type {string} */ path, /** @type {Record<string, any>} */ query, /** @type {object=} */ body = undefined) {
  const sending = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`, sending);
  // Another run has taken the port, and this page's own has ended.
  if (response.status === 403) throw new TypeError("ended");
  if (response.status === 413) throw new Error("That is too long to send; shorten it.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const explain = (/** @type {any} */ error) =>
  error instanceof TypeError ? "This page's server has ended, so what it shows may be old. `smallcode-orch review` serves it again." : error.message;

function absorb(/** @type {any} */ { tasks, order, groups, calls, ...run }) {
  for (const task of tasks) state.byId.set(task.id, task);
  const ids = order ?? state.tasks.map((task) => task.id);
  state.tasks = ids.map((/** @type {string} */ id) => state.byId.get(id));
  state.pieces = new Map(state.tasks.flatMap((task) => task.pieces ?? []).map((piece) => [piece.id, piece]));
  const found = (/** @type {any} */ { kind, place, pieces }) =>
    ({ name: `${place} ${kind}`, kind, place, pieces: pieces.flatMap((/** @type {string} */ id) => state.pieces.get(id) ?? []) });
  state.groups = groups?.map(found) ?? state.groups;
  const known = run.started === state.run.started ? state.calls : [];
  const last = known.at(-1)?.number ?? 0;
  state.calls = [...known, ...calls.filter((/** @type {any} */ call) => call.number > last)].slice(-MAX_CALLS);
  state.run = run;
}

export async function refresh() {
  try {
    const changes = await ask("/overview", { version: state.run.version ?? 0, call: state.calls.at(-1)?.number ?? 0 });
    if (changes && !(changes.version < state.run.version)) absorb(changes);
    Object.assign(state, { isServed: true, problem: "" });
  } catch (error) {
    Object.assign(state, { isServed: !(error instanceof TypeError), problem: explain(error) });
  }
  state.render();
}

export async function follow() {
  if (embedded) {
    absorb(embedded.overview);
    return state.render();
  }
  await refresh();
  setTimeout(follow, POLL_MS);
}

/** A task's diffs, checks and transcripts. Until newer ones have come, it gives the older. */
export function dossierOf(/** @type {Task} */ task) {
  if (embedded) return embedded.details[task.id];
  const version = `${task.event} ${task.work}`;
  const known = dossiers.get(task.id) ?? { version: "", value: null, isLoading: false };
  if (known.version !== version && !known.isLoading) {
    dossiers.set(task.id, Object.assign(known, { version, isLoading: true }));
    ask("/task", { task: task.id })
      .catch((error) => known.value ?? { error: explain(error), lines: [], evidence: [], transcripts: [] })
      .then((value) => {
        Object.assign(known, { value, isLoading: false });
        state.render();
      });
  }
  return known.value;
}

export function openTask(/** @type {string} */ id) {
  locate({ task: id }, true);
  state.render();
}
