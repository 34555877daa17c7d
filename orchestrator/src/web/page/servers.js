// The model servers: each slot's calls over the latest run, and each server's totals. Then the nodes.
import { h } from "./dom.js";
import { now } from "./headline.js";
import { isRunning, openTask, state } from "./state.js";
import { fold } from "./task.js";
import { clock, duration, number, tag } from "./words.js";

function callView(/** @type {any} */ call, /** @type {number} */ start) {
  const began = call.end - start - call.seconds * 1000;
  const tone = call.error === "cancelled" ? "pending" : call.error ? "blocked" : "in_progress";
  const about = `${call.task} #${call.attempt}: ${call.prompt} on ${call.model}, ${duration(call.seconds)} after waiting ${duration(call.waited)} ${call.error ?? ""}`;
  return [
    call.waited > 0.05 && h("rect", { class: "pending", x: began - call.waited * 1000, width: call.waited * 1000, y: 18, height: 2 }),
    h("rect", { class: `call ${tone}`, x: began, width: Math.max(1, call.seconds * 1000), height: 16, onclick: () => openTask(call.task) }, h("title", {}, about)),
  ];
}

/** The servers that are at work, each with the time since which it has finished no call. */
const busyServers = () => /** @type {[string, number][]} */ (isRunning() ? Object.entries(state.run.busy) : []);

/** A call is recorded when it ends, so one that hangs would be on no lane. */
function openLane(/** @type {[string, number]} */ [server, since], /** @type {number} */ start, /** @type {number} */ length) {
  const about = `${server} has been at work for ${duration(Math.max(0, now() - since) / 1000)}, and has not answered yet`;
  return [
    h("span", "soft", `${server}, now`),
    h("svg", { class: "open", viewBox: `0 0 ${length} 20`, preserveAspectRatio: "none", role: "img", "aria-label": about },
      h("rect", { class: "waiting", x: since - start, width: Math.max(1, now() - since), height: 16 }, h("title", {}, about))),
  ];
}

/** A lane's units are milliseconds, so that time passes without any call being drawn again. */
function lanes() {
  const start = state.run.started ?? state.calls[0]?.end ?? now();
  const length = Math.max(1, now() - start);
  /** @type {Map<string, any[]>} */
  const bySlot = new Map();
  for (const call of state.calls) {
    const name = `${call.server} #${call.slot + 1}`;
    if (!bySlot.get(name)?.push(call)) bySlot.set(name, [call]);
  }
  const lane = (/** @type {[string, any[]]} */ [name, calls]) => {
    const marks = state.run.marks.filter((/** @type {any} */ mark) => mark.server === calls[0].server);
    return [
      h("span", "soft", name),
      h("svg", { viewBox: `0 0 ${length} 20`, preserveAspectRatio: "none", role: "img", "aria-label": `${calls.length} calls on ${name}` },
        calls.map((call) => callView(call, start)),
        marks.map((/** @type {any} */ mark) => h("path", { class: "odd", d: `M${mark.at - start},0 v20` }, h("title", {}, mark.text)))),
    ];
  };
  const sorted = [...bySlot].sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }));
  const ticks = [0, 0.5, 1].map((share) => h("span", "", clock(start + length * share)));
  return [
    h("div", "lanes", sorted.map(lane), busyServers().map((server) => openLane(server, start, length)), h("span", ""), h("div", "row spread soft", ticks)),
    h("div", "row", tag("in_progress", "model call"), tag("waiting", "no answer yet"), tag("blocked", "failed call"), tag("pending", "thin line: waiting for a slot"), tag("odd", "upright line: incident")),
  ];
}

export function timelineView() {
  const { marks } = state.run;
  const incident = (/** @type {any} */ mark) =>
    h("div", "step odd", h("span", "soft", `${clock(mark.at)} `), [mark.task, mark.text].filter(Boolean).join(": "));
  return h("section", { key: "timeline" },
    h("h2", "", "Model slots"),
    h("div", { id: "timeline", class: "card" },
      state.calls.length || busyServers().length ? lanes() : h("p", "soft", "No model has answered in the latest run."),
      marks.length > 0 && fold("incidents", `Incidents: ${marks.length}`, () => marks.map(incident))));
}

const row = (/** @type {string} */ cell, /** @type {string[]} */ values) => h("tr", "", values.map((value) => h(cell, "", value)));

export function serversView() {
  const { servers, models } = state.run;
  const serverRow = (/** @type {any} */ { model, server, tally: { calls, failed, usage, seconds } }) =>
    row("td", [model, isRunning() && state.run.down[server] ? `${server} (down since ${clock(state.run.down[server])})` : server, ...[calls, failed, usage.input, usage.cached, usage.output].map(number), duration(seconds)]);
  const rate = (/** @type {[string, any]} */ [name, { passed, failed }]) =>
    passed + failed > 0 && h("p", "soft", `${name} passed ${number(passed)} of its ${number(passed + failed)} attempts.`);
  const head = row("th", ["Model", "Server", "Calls", "Failed", "Tokens in", "Cached", "Tokens out", "Time"]);
  return h("section", { key: "servers" },
    h("h2", "", "Servers, over all runs"),
    h("div", { id: "models", class: "card", tabindex: "0", role: "group", "aria-label": "Servers" },
      servers.length ? h("table", "", head, servers.map(serverRow)) : h("p", "soft", "No model has been asked."),
      Object.entries(models).map(rate)));
}

export function machinesView() {
  const { machines } = state.run;
  const machineRow = (/** @type {[string?, any?]} */ [node, { commands, failed, seconds }]) =>
    row("td", [node ?? "the orchestrator's", number(commands), number(failed), duration(seconds)]);
  return machines.some((/** @type {any[]} */ [node]) => node) && h("section", { key: "machines" },
    h("h2", "", "Where checks ran"),
    h("div", { id: "machines", class: "card", tabindex: "0", role: "group", "aria-label": "Machines" },
      h("table", "", row("th", ["Machine", "Commands", "Failed", "Time"]), machines.map(machineRow))));
}
