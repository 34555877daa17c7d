// Everything is built with DOM calls, so no text from a model or a task is ever read as markup.
"use strict";

const embedded = JSON.parse(document.getElementById("data").textContent);
const token = new URLSearchParams(location.search).get("token") ?? "";
const dialog = document.querySelector("dialog");
const filter = document.querySelector("input");
const SYMBOLS = { completed: "✓", blocked: "✗", in_progress: "▸", waiting: "?", pending: "·", cancelled: "–" };
const ENDINGS = {
  completed: "Finished", blocked: "Finished", waiting: "Stopped for an answer",
  models_away: "Stopped: the models stayed away", bad_input: "Stopped by an error", interrupted: "Interrupted",
};
const NEEDS_SHOWN = 12;
const POLL_MS = 1000;

let run = embedded?.overview;
let isLive = !embedded;
let opened = null;
const drawn = new Map();
const cards = new Map();

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function button(className, action, ...children) {
  return Object.assign(html("button", className, ...children), { type: "button", onclick: action });
}

const number = (count) => count.toLocaleString("en");
const clock = (at) => new Date(at).toLocaleTimeString([], { hour12: false });
const stateOf = (task) => (task.question && task.status === "pending" ? "waiting" : task.status);
const tag = (state, text = state.replace("_", " ")) => html("span", `tag ${state}`, text);
const quoted = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? html("code", "", part) : part));
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

async function ask(path, query, body) {
  const sending = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`, sending);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const detailsOf = async (task) => (embedded ? embedded.details[task.id] : ask("/task", { task: task.id }));
const explain = (error) => (error instanceof TypeError ? "The run has ended. Use `smallcode-orch report` or `smallcode-orch answer`." : error.message);

// Redrawing only what changed keeps the scroll position, the focus and what is being typed.
function draw(id, inputs, build) {
  const key = JSON.stringify(inputs);
  if (drawn.get(id) !== key) document.getElementById(id).replaceChildren(...[build()].flat().filter(Boolean));
  drawn.set(id, key);
}

function headline() {
  const count = (state) => run.tasks.filter((task) => stateOf(task) === state).length;
  const states = Object.keys(SYMBOLS).filter(count);
  const bar = html("div", "bar", states.map((state) => {
    const part = html("span", state);
    part.style.flex = count(state);
    return part;
  }));
  const figure = (value, name) => html("div", "card", html("b", "", value), html("span", "soft", name));
  const ending = ENDINGS[run.exit] ?? (isLive ? "Running" : "No end is on record");
  const started = run.started && `started ${new Date(run.started).toLocaleString()}`;
  return [
    html("p", "soft", ["smallcode-orch", run.branch, ending, started].filter(Boolean).join(" · ")),
    html("h1", "", `${count("completed")} of ${run.tasks.length} tasks completed`),
    bar,
    html("div", "row", states.map((state) => tag(state, `${count(state)} ${state.replace("_", " ")}`))),
    run.reason && html("pre", "", run.reason),
    html("div", "figures",
      figure(duration(run.started ? (run.latest - run.started) / 1000 : 0), "latest run"),
      figure(duration(run.model_seconds), "in models, over all slots"),
      figure(duration(run.check_seconds), "in checks"),
      figure(number(sum(run.tasks, (task) => task.attempts)), "attempts"),
      figure(number(sum(run.tasks, (task) => task.usage.input + task.usage.output)), "tokens")),
  ];
}

function diffView(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const view = html("pre", "");
  for (const line of diff.trimEnd().split("\n")) view.append(html("span", kinds[line[0]] ?? "", `${line}\n`));
  return view;
}

function answerForm(task) {
  const approaches = task.question?.approaches ?? [];
  const label = (approach, at) => [html("b", "", `${at + 1}. ${approach.name}`), html("p", "soft", approach.tradeoff)];
  const recommendation = task.question?.recommendation && html("p", "soft", `The model recommends: ${task.question.recommendation}`);
  if (!isLive) {
    const id = /^[\w./-]+$/.test(task.id) ? task.id : `'${task.id.replaceAll("'", "'\\''")}'`;
    const command = `smallcode-orch answer ${id} ${approaches.length ? "NUMBER" : "'your words'"}`;
    return [...approaches.flatMap(label), recommendation, html("pre", "", command)];
  }
  const outcome = html("p", "soft");
  const send = (text) => ask("/answer", {}, { task: task.id, text }).then(() => "Sent.", explain).then((said) => outcome.replaceChildren(said));
  const input = Object.assign(html("input", ""), { placeholder: task.question ? "Your own words" : "A hint for another try", ariaLabel: "Answer" });
  const form = html("form", "row", input, html("button", "", "Send"), approaches.length > 0 && button("", () => send("none"), "None of these"));
  form.onsubmit = (event) => {
    event.preventDefault();
    send(input.value);
  };
  return [...approaches.map((approach, at) => button("choice", () => send(String(at + 1)), label(approach, at))), recommendation, form, outcome];
}

function needCard(task) {
  const state = task.status === "completed" ? "doubt" : stateOf(task);
  const bestDiff = html("details", "", html("summary", "", "Its best diff"));
  bestDiff.addEventListener("toggle", () => detailsOf(task).then(
    ({ diff }) => bestDiff.append(diff ? diffView(diff) : html("p", "soft", "No attempt changed anything.")),
    (error) => bestDiff.append(explain(error))), { once: true });
  return html("div", `card ${state}`,
    html("div", "row", tag(state, state === "doubt" ? "worth a look" : state), button("link", () => open(task.id), task.id), html("span", "soft", task.title)),
    html("p", "", state === "waiting" ? task.question.problem : quoted(task.note)),
    state === "blocked" && bestDiff,
    state !== "doubt" && answerForm(task));
}

function needs(tasks) {
  if (!tasks.length) return html("div", "card completed", "Nothing. No task is blocked or waiting, and no check is in doubt.");
  const card = (task) => {
    const key = JSON.stringify([task.id, task.status, task.note, isLive]);
    if (!cards.has(key)) cards.set(key, needCard(task));
    return cards.get(key);
  };
  const rest = tasks.slice(NEEDS_SHOWN);
  return [...tasks.slice(0, NEEDS_SHOWN).map(card), rest.length > 0 && html("details", "", html("summary", "", `${rest.length} more`), rest.map(card))];
}

// Each task stands to the right of all that it needs. A tall column is folded into several.
function placed(tasks) {
  const depths = new Map(tasks.map((task) => [task.id, 0]));
  const dependents = new Map(tasks.map((task) => [task.id, []]));
  const unmet = new Map();
  for (const task of tasks) {
    const shown = task.needs.filter((need) => depths.has(need));
    unmet.set(task.id, shown.length);
    shown.forEach((need) => dependents.get(need).push(task.id));
  }
  const order = tasks.map((task) => task.id).filter((id) => unmet.get(id) === 0);
  const columns = [];
  for (const id of order) {
    (columns[depths.get(id)] ??= []).push(id);
    for (const dependent of dependents.get(id)) {
      depths.set(dependent, Math.max(depths.get(dependent), depths.get(id) + 1));
      unmet.set(dependent, unmet.get(dependent) - 1);
      if (unmet.get(dependent) === 0) order.push(dependent);
    }
  }
  const rows = Math.max(8, Math.ceil(tasks.length / 5));
  const places = new Map();
  let left = 0;
  for (const column of columns) {
    column.forEach((id, at) => places.set(id, { column: left + Math.floor(at / rows), row: at % rows }));
    left += Math.ceil(column.length / rows);
  }
  return places;
}

function graph(tasks) {
  if (!tasks.length) return html("p", "soft", "No task matches.");
  const places = placed(tasks);
  const columns = 1 + [...places.values()].reduce((last, { column }) => Math.max(last, column), 0);
  const across = Math.max(222, Math.min(420, Math.floor((document.getElementById("graph").clientWidth - 14) / columns)));
  const [width, height, down] = [across - 36, 46, 54];
  const corner = (id) => [places.get(id).column * across, places.get(id).row * down];
  const [canvas, edges] = [html("div", "canvas"), svg("svg", {})];
  let [right, bottom] = [0, 0];
  canvas.append(edges);
  for (const task of tasks.filter(({ id }) => places.has(id))) {
    const [x, y] = corner(task.id);
    [right, bottom] = [Math.max(right, x + width), Math.max(bottom, y + height)];
    for (const [fromX, fromY] of task.needs.filter((need) => places.has(need)).map(corner)) {
      const [start, end] = [fromY + height / 2, y + height / 2];
      edges.append(svg("path", { class: "edge", d: `M${fromX + width},${start} C${fromX + across},${start} ${x - across + width},${end} ${x},${end}` }));
    }
    const state = stateOf(task);
    const node = button(`node ${state}`, () => open(task.id), html("b", "", `${SYMBOLS[state]} ${task.id}`), html("span", "soft", (isLive && task.doing) || task.title));
    node.title = `${task.title} (${state.replace("_", " ")})`;
    Object.assign(node.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    canvas.append(node);
  }
  for (const element of [canvas, edges]) Object.assign(element.style, { width: `${right}px`, height: `${bottom}px` });
  return canvas;
}

function timeline() {
  const incidents = run.marks.map((mark) => html("div", "step odd", html("span", "soft", `${clock(mark.at)} `), [mark.task, mark.text].filter(Boolean).join(": ")));
  const incidentList = incidents.length > 0 && html("details", "", html("summary", "", `Incidents: ${incidents.length}`), incidents);
  if (!run.calls.length) return [html("p", "soft", "No model was asked in the latest run."), incidentList];
  const laneOf = (call) => `${call.server} #${call.slot + 1}`;
  const lanes = [...new Set(run.calls.map(laneOf))].sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  const [left, width, step, start] = [150, 1100, 30, run.started ?? run.calls[0].end];
  const x = (at) => left + ((width - left - 10) * Math.max(0, at - start)) / Math.max(1, run.latest - start);
  const chart = svg("svg", { viewBox: `0 0 ${width} ${lanes.length * step + 28}`, role: "img", "aria-label": "Model calls on each slot over time" });
  for (let tick = 0; tick <= 4; tick++) {
    const at = start + ((run.latest - start) * tick) / 4;
    const label = svg("text", { x: x(at), y: lanes.length * step + 22, "text-anchor": tick === 4 ? "end" : "middle" }, clock(at));
    chart.append(svg("line", { x1: x(at), x2: x(at), y1: 0, y2: lanes.length * step + 6 }), label);
  }
  lanes.forEach((lane, at) => chart.append(svg("text", { x: 0, y: at * step + 20 }, lane)));
  for (const call of run.calls) {
    const [top, began] = [lanes.indexOf(laneOf(call)) * step + 8, call.end - call.seconds * 1000];
    const span = (from, to) => ({ x: x(from), width: Math.max(1, x(to) - x(from) - 1) });
    const tone = { cancelled: "pending" }[call.error] ?? (call.error ? "blocked" : "in_progress");
    const about = `${call.task} #${call.attempt}: ${call.prompt} on ${call.model}, ${duration(call.seconds)} after waiting ${duration(call.waited)} ${call.error ?? ""}`;
    if (call.waited > 0.05) chart.append(svg("rect", { class: "pending", opacity: 0.35, y: top + 18, height: 3, ...span(began - call.waited * 1000, began) }));
    const bar = svg("rect", { class: `call ${tone}`, rx: 2, y: top, height: 16, ...span(began, call.end) }, svg("title", {}, about));
    bar.onclick = () => open(call.task);
    chart.append(bar);
  }
  for (const mark of run.marks) {
    const top = Math.max(0, lanes.findIndex((lane) => lane.startsWith(`${mark.server} `))) * step;
    chart.append(svg("path", { class: "odd", d: `M${x(mark.at) - 6},${top} h12 l-6,10 z` }, svg("title", {}, mark.text)));
  }
  const legend = html("div", "row", tag("in_progress", "model call"), tag("blocked", "failed call"), tag("pending", "thin line: waiting for a slot"), tag("odd", "▼ failover or incident"));
  return [chart, legend, incidentList];
}

function models() {
  const row = (cell, values) => html("tr", "", values.map((value) => html(cell, "", value)));
  const rows = Object.entries(run.models).map(([name, { calls, usage, seconds, passed, failed }]) => {
    const rate = passed + failed ? `${Math.round((100 * passed) / (passed + failed))}% (${passed} of ${passed + failed})` : "–";
    return row("td", [name, rate, number(calls), number(usage.input), number(usage.cached), number(usage.output), duration(seconds)]);
  });
  const head = row("th", ["Model", "Attempts that passed", "Calls", "Tokens in", "Cached", "Tokens out", "Time"]);
  return rows.length ? html("table", "", head, rows) : html("p", "soft", "No model has been asked.");
}

async function open(id) {
  const task = run.tasks.find((one) => one.id === id);
  if (!task) return;
  opened = task;
  const details = await detailsOf(task).catch((error) => ({ error: explain(error), lines: [], transcripts: [] }));
  if (opened !== task) return;
  const unfolded = new Set(dialog.open ? [...dialog.querySelectorAll("details[open] > summary")].map((summary) => summary.textContent) : []);
  const fold = (title, ...content) => Object.assign(html("details", "", html("summary", "", title), ...content), { open: unfolded.has(title) });
  const step = (line) => html("div", `step ${line.tone}`, html("span", "soft", `${clock(line.at)} `), quoted(line.text), line.detail && html("pre", "", line.detail));
  const message = ({ speaker, text }) => html("div", "", html("p", "soft", speaker), html("pre", "", text));
  const facts = [task.commit && `commit ${task.commit.slice(0, 7)}`, task.needs.length > 0 && `needs ${task.needs.join(", ")}`, `${number(task.usage.input + task.usage.output)} tokens`];
  dialog.replaceChildren(html("div", "",
    html("h2", "", `${task.id}: ${task.title}`, button("", () => dialog.close(), "Close")),
    html("div", "row", tag(stateOf(task)), html("span", "soft", facts.filter(Boolean).join(" · "))),
    details.error && html("p", "", details.error),
    details.diff && [html("h3", "", task.status === "completed" ? "What landed" : "Its best diff, which has not passed"), diffView(details.diff)],
    details.lines.length > 0 && [html("h3", "", "Attempts and checks"), ...details.lines.map(step)],
    details.transcripts.length > 0 && html("h3", "", "Transcripts"),
    details.transcripts.map(({ attempt, messages }) => fold(`Attempt ${attempt}`, messages.map(message)))));
  if (!dialog.open) dialog.showModal();
}

function render() {
  const rank = (task) => ["waiting", "blocked", "completed"].indexOf(stateOf(task));
  const needy = run.tasks.filter((task) => task.note && rank(task) >= 0).sort((one, other) => rank(one) - rank(other));
  const wanted = filter.value.trim().toLowerCase();
  const shown = run.tasks.filter((task) => `${task.id} ${task.title} ${stateOf(task).replace("_", " ")}`.toLowerCase().includes(wanted));
  draw("headline", [run.version, isLive], headline);
  draw("needs", [needy.map((task) => [task.id, task.status, task.note]), isLive], () => needs(needy));
  draw("graph", shown.map((task) => [task.id, stateOf(task), task.doing]), () => graph(shown));
  draw("timeline", [run.calls.at(-1), run.marks.at(-1), run.exit], timeline);
  draw("models", run.models, models);
  if (dialog.open && run.tasks.find((task) => task.id === opened.id).changed !== opened.changed) open(opened.id);
}

async function follow() {
  try {
    run = (await ask("/overview", run ? { version: run.version } : {})) ?? run;
    isLive = !run.exit;
  } catch {
    isLive = false;
  }
  if (run) render();
  setTimeout(follow, POLL_MS);
}

filter.oninput = render;
dialog.onclick = (event) => event.target === dialog && event.offsetX < 0 && dialog.close();
if (embedded) render();
else follow();
