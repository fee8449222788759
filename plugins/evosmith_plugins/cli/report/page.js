// The table of tasks, and navigation. All that the reader has chosen is in the address, as in
// #tasks&task=3&left=0&right=1, and the page is drawn from that alone. So Back and Forward always agree with it.

const ROWS_AT_FIRST = 100;
const inTable = [...grid.columns.keys()].filter((column) => grid.columns[column].inTable);
let rowsShown = ROWS_AT_FIRST;
let drawn = {};

function readAddress() {
  const [section, ...rest] = location.hash.slice(1).split("&");
  return { ...Object.fromEntries(new URLSearchParams(rest.join("&"))), section };
}

function navigate(changes, { replace = false } = {}) {
  const { section, ...rest } = { ...readAddress(), ...changes };
  const given = Object.entries(rest).filter(([, value]) => value !== "");
  const address = `#${[section, new URLSearchParams(given)].join("&").replace(/&$/, "")}`;
  if (replace) {
    history.replaceState(null, "", address);
  } else if (address !== location.hash) {
    history.pushState(null, "", address);
  }
  draw();
}

// An address may have been edited, or come from another report.
const placeIn = (items, text, otherwise) => (/^\d+$/.test(text) && items[+text] ? +text : otherwise);

function draw() {
  const { library, filter = "", only = "", task, left, right } = readAddress();
  const wanted = {
    library: placeIn(libraries, library, featured),
    rows: `${only}/${filter}`,
    task: [placeIn(grid.tasks, task, null), placeIn(grid.columns, left, 0), placeIn(grid.columns, right, 0)],
  };
  byId("run").selectedIndex = wanted.library;
  byId("only").value = only in KEEPS ? only : "";
  if (byId("filter").value !== filter) byId("filter").value = filter;

  if (wanted.library !== drawn.library) drawLibrary(libraries[wanted.library]);
  if (wanted.rows !== drawn.rows) {
    rowsShown = ROWS_AT_FIRST;
    drawGrid();
  }
  if (String(wanted.task) !== String(drawn.task)) showTask(...wanted.task);
  drawn = wanted;
}

function showTask(task, left, right) {
  const dialog = byId("task");
  if (task === null) return dialog.close();
  const focused = document.activeElement.id;
  drawTask(grid.tasks[task], left, right);
  if (dialog.open) {
    byId(focused)?.focus();
  } else {
    dialog.showModal();
  }
}

function openTask(task, column) {
  const other = grid.columns[column].beside ?? column;
  navigate({ section: "tasks", task, left: Math.min(column, other), right: Math.max(column, other) });
}

function closeTask() {
  navigate({ task: "", left: "", right: "" });
}

const KEEPS = {
  "": () => true,
  differing: (scores) => new Set(scores).size > 1,
  failed: (scores) => scores.some((score) => score !== null && score < 1),
  unscored: (scores) => scores.includes(null),
};

function matches(task, words) {
  const parts = [task.id, task.category, task.excerpt, texts[task.prompt], ...task.turns.map(([, text]) => texts[text])];
  return parts.some((part) => part.toLowerCase().includes(words));
}

function drawGrid() {
  const words = byId("filter").value.toLowerCase();
  const keeps = KEEPS[byId("only").value];
  const found = [...grid.tasks.keys()].filter((place) => {
    const task = grid.tasks[place];
    const scores = inTable.filter((column) => task.cells[column]).map((column) => task.cells[column].score);
    return keeps(scores) && (!words || matches(task, words));
  });
  const headings = inTable.map((column) => {
    const { title, seed, ownJudge } = grid.columns[column];
    return element("th", { scope: "col" }, title, line("soft", seed), ownJudge && line("soft", "own judgement"));
  });
  const header = element("tr", {}, element("th", { scope: "col" }, grid.training ? "training task" : "task"), headings);
  const rows = found.slice(0, rowsShown).map(gridRow);
  byId("grid").replaceChildren(element("thead", {}, header), element("tbody", {}, rows));
  byId("grid").hidden = !rows.length;
  byId("count").textContent = `Showing ${rows.length.toLocaleString("en")} of ${count(found.length, "task")}`;
  byId("more").hidden = found.length <= rowsShown;
}

function gridRow(place) {
  const task = grid.tasks[place];
  const cells = inTable.map((column) => {
    if (!task.cells[column]) return element("td", {});
    const { className, mark, word } = grade(task.cells[column].score);
    const title = `${columnName(grid.columns[column])}: ${word}`;
    return element("td", {}, element("button", { className, title, onclick: () => openTask(place, column) }, mark));
  });
  const name = [span("id", task.id), " ", task.category && [span("tag", task.category), " "], span("excerpt", task.excerpt)];
  return element("tr", {}, element("td", { onclick: () => openTask(place, inTable[0]) }, name), cells);
}

function aboutTasks() {
  if (!grid.tasks.length) return "No task has been attempted yet.";
  const sentences = ["✓ is right and ✗ wrong. Click a score to read what the model was sent, and what it did."];
  if (grid.training) sentences.unshift("The test has not begun, so these are the latest attempts at the training tasks.");
  if (grid.leftOut) {
    sentences.push(`To keep the page quick, the transcripts of ${count(grid.leftOut, "task")} are left out.`,
      "Tasks whose scores differ are kept first. For more, write the report with a larger --transcripts-mb.");
  }
  return sentences.join(" ");
}

// Says so above anything that is wider than the window.
function markWhenCut(box) {
  const hint = element("div", { className: "hint soft", hidden: true }, "Scroll sideways for more →");
  box.before(hint);
  const observer = new ResizeObserver(() => requestAnimationFrame(() => {
    const isCut = box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle("cut", isCut);
    hint.hidden = !isCut;
  }));
  observer.observe(box);
  observer.observe(box.firstElementChild);
}

function saveFigure(button, number) {
  const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  element("a", { href, download: `figure-${number + 1}.svg` }).click();
}

document.querySelectorAll("a[href^='#']").forEach((link) => link.addEventListener("click", (event) => {
  event.preventDefault();
  const section = link.hash.slice(1);
  navigate("featured" in link.dataset ? { section, library: "" } : { section });
  byId(section).scrollIntoView();
}));
document.querySelectorAll(".save").forEach((button, number) => (button.onclick = () => saveFigure(button, number)));
document.querySelectorAll(".scroll").forEach(markWhenCut);
byId("run").onchange = () => navigate({ section: "learned", library: byId("run").selectedIndex });
byId("only").onchange = () => navigate({ section: "tasks", only: byId("only").value });
byId("filter").oninput = () => navigate({ section: "tasks", filter: byId("filter").value }, { replace: true });
byId("more").onclick = () => {
  rowsShown += 5 * ROWS_AT_FIRST;
  drawGrid();
};
byId("task").oncancel = closeTask;
byId("task").onclick = (event) => event.target === byId("task") && closeTask();
byId("about-tasks").textContent = aboutTasks();
addEventListener("popstate", draw);
addEventListener("pageshow", draw);
draw();
byId(readAddress().section)?.scrollIntoView();
