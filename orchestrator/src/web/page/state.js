// What the page knows, and how it learns more.

const POLL_MS = 1000;
const MAX_CALLS = 10_000;
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");
const token = new URLSearchParams(location.search).get("token") ?? "";

/** @typedef {Record<string, any>} Task A row of the overview. */

export const state = {
  /** @type {Record<string, any>} The overview, without its tasks and calls. */
  run: {},
  /** @type {Task[]} In the graph's order. */
  tasks: [],
  /** @type {Map<string, Task>} */
  byId: new Map(),
  /** @type {any[]} */
  calls: [],
  /** Whether there is a server that takes actions. */
  isServed: !embedded,
  problem: "",
  filter: "",
  /** The task in the dialog. */
  opened: "",
  render: () => {},
};

/** @type {Map<string, {version: string, value: any, isLoading: boolean}>} */
const dossiers = new Map();

export const isRunning = () => state.isServed && state.run.running && !state.run.exit;

export async function ask(/** @type {string} */ path, /** @type {Record<string, any>} */ query, /** @type {object=} */ body = undefined) {
  const sending = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`, sending);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const explain = (/** @type {any} */ error) =>
  error instanceof TypeError ? "This page's server has ended. `smallcode-orch review` serves it again." : error.message;

function absorb(/** @type {any} */ { tasks, order, calls, ...run }) {
  for (const task of tasks) state.byId.set(task.id, task);
  const ids = order ?? state.tasks.map((task) => task.id);
  state.tasks = ids.map((/** @type {string} */ id) => state.byId.get(id));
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
  const version = `${task.event} ${task.on_branch}`;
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
  state.opened = id;
  state.render();
}
