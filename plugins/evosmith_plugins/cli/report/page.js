"use strict";
// Tasks and models wrote most of this data, so it only ever enters the page as text nodes.
const { grid, runs } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const PAGE = 100;
let shown = PAGE;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child));
  return node;
}
const line = (className, text) => element("div", { className }, text);
const block = (text, className = "") => text && element("pre", { className }, text);

// The body is built when it is first opened.
function fold(summary, body) {
  const details = element("details", {}, element("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(element("div", {}, body())), { once: true });
  return details;
}

function openAttempt(task, column, [score, id, critique]) {
  const attempt = grid.attempts[id];
  const steps = attempt.steps.flatMap(([role, output, error]) =>
    output || error ? [line("soft", role), block(output), block(error, "error")] : []);
  byId("attempt").lastChild.replaceChildren(element("div", {},
    element("h3", {}, `${task.id}: ${grid.columns[column]}`), block(task.prompt),
    line("soft", `Shown: ${attempt.shown.join(", ") || "nothing"}`),
    attempt.cut && line("soft", `${attempt.cut} steps in the middle are left out. See: evosmith show --task ID`), steps,
    line("", `Answer: ${attempt.answer ?? "none"}`), line("", `Reference: ${task.reference || "none"}`),
    line("", `Score: ${score ?? "unscored"}. ${critique}`)));
  byId("attempt").showModal();
}

function cell(task, found, column) {
  if (!found) return element("td", {});
  const score = found[0];
  const [className, text] = score === null ? ["", "unscored"] : score === 1 ? ["pass", "✓"]
    : score === 0 ? ["fail", "✗"] : ["part", score.toFixed(2)];
  return element("td", {}, element("button", { className, onclick: () => openAttempt(task, column, found) }, text));
}

function drawGrid() {
  const wanted = byId("filter").value.toLowerCase();
  const tasks = grid.tasks.filter((task) =>
    `${task.id} ${task.category} ${task.prompt}`.toLowerCase().includes(wanted)
    && (!byId("differing").checked || new Set(task.cells.map((found) => found?.[0])).size > 1));
  const header = [grid.training ? "training task" : "task", ...grid.columns].map((name) => element("th", {}, name));
  const rows = tasks.slice(0, shown).map((task) => element("tr", {},
    element("td", { title: task.prompt }, task.id, element("span", { className: "soft" }, ` ${task.prompt.slice(0, 80)}`)),
    task.cells.map((found, column) => cell(task, found, column))));
  byId("grid").replaceChildren(element("thead", {}, element("tr", {}, header)), element("tbody", {}, rows));
  byId("count").textContent = `${rows.length} of ${tasks.length} tasks. Click a score for its trajectory.`;
  byId("more").hidden = tasks.length <= shown;
}

function proposal({ round, kept, title, rationale, decisions, diff }) {
  const fate = kept ? "kept" : "rejected";
  const mark = (text) => line({ "+": "added", "-": "removed" }[text[0]] ?? "", text);
  return fold([`Round ${round}: `, element("span", { className: fate }, fate), ` ${title.slice(0, 120)}`], () => [
    element("p", {}, rationale),
    ...decisions.map(({ accepted, gate, reason }) => line(accepted ? "kept" : "rejected", `${gate}: ${reason}`)),
    diff.length && element("pre", {}, diff.map(mark))]);
}

function drawLibrary() {
  const { assets, proposals, more, config } = runs[byId("run").selectedIndex];
  const asset = ({ kind, name, text, tests }) => fold(`${kind} ${name}`, () =>
    [block(text), tests.length && line("soft", "Tests"), block(tests.join("\n\n"))]);
  byId("library").replaceChildren(element("div", {},
    element("h3", {}, "Assets"), assets.length ? assets.map(asset) : line("soft", "The library is empty."),
    element("h3", {}, "History"), proposals.length ? proposals.map(proposal) : line("soft", "Nothing was proposed."),
    more && line("soft", `${more} more are in: evosmith show --proposals`),
    element("h3", {}, "Config"), fold("The resolved config, and the plugins' versions", () => block(config))));
}

document.querySelectorAll(".save").forEach((button, number) => button.addEventListener("click", () => {
  const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  element("a", { href, download: `figure-${number + 1}.svg` }).click();
}));
byId("filter").oninput = byId("differing").onchange = () => { shown = PAGE; drawGrid(); };
byId("more").onclick = () => { shown += 5 * PAGE; drawGrid(); };
byId("run").onchange = drawLibrary;
byId("run").selectedIndex = Math.max(runs.findIndex((run) => run.proposals.length), 0);
drawGrid();
drawLibrary();
