// An open task: two attempts side by side, each with all that its model was sent.

const NO_STEPS = "No step was recorded. A request is stored only once it has a reply.";
const columnName = ({ title, seed }) => (seed ? `${title}, ${seed}` : title);

function grade(score) {
  if (score === null) return { className: "none", mark: "unscored", word: "Unscored" };
  if (score === 1) return { className: "pass", mark: "✓", word: "Right" };
  if (score === 0) return { className: "fail", mark: "✗", word: "Wrong" };
  const mark = Math.min(Math.max(score, 0.01), 0.99).toFixed(2);
  return { className: "part", mark, word: `Partly right: ${mark}` };
}

function drawTask(task, left, right) {
  const sides = left === right ? { left } : { left, right };
  const panes = Object.entries(sides).map(([side, column]) => pane(task, side, column));
  const title = element("h2", { id: "task-title" }, `Task ${task.id} `, task.category && span("tag", task.category));
  byId("task").replaceChildren(
    element("header", {}, title, element("button", { onclick: closeTask }, "Close")),
    line("body",
      task.turns.map(([role, text]) => block(`Earlier in the conversation: ${role}`, text)),
      block("The task", task.prompt),
      task.files.length && line("soft", `Files: ${task.files.join(", ")}`),
      line("references", task.references.map((text, n) => block(n ? "Also right" : "Reference answer", text))),
      line("panes", panes)));
}

function pane(task, side, column) {
  const options = grid.columns.map((other) => element("option", {}, columnName(other)));
  const choice = element("select", { id: side, ariaLabel: `The attempt on the ${side}`, autocomplete: "off" }, options);
  choice.selectedIndex = column;
  choice.hidden = options.length === 1;
  choice.onchange = () => navigate({ [side]: choice.selectedIndex }, { replace: true });

  const cell = task.cells[column];
  if (!cell) return line("pane", line("heading", choice), line("soft", "This task has not been attempted."));
  const { className, word } = grade(cell.score);
  const { ownJudge, run } = grid.columns[column];
  const transcript = grid.transcripts[cell.transcript];
  const verdict = span(`verdict ${className}`, word, ownJudge && `, by its own judge (${ownJudge})`);
  const outcome = line("outcome",
    block("Answer", cell.answer) ?? line("soft", "It gave no answer."),
    block("The attempt broke off", cell.error, "error"),
    cell.critique !== cell.error && block(cell.score === null ? "Why it is unscored" : "Critique", cell.critique));
  if (!transcript) {
    const advice = line("note", "This transcript is left out, to keep the page quick. To read it: ",
      command(`show ${run} --task ${shellWord(task.id)}`));
    return line("pane", line("heading", choice, verdict), outcome, advice);
  }
  const steps = transcript.steps.length ? transcript.steps.map(step) : line("soft", NO_STEPS);
  return line("pane", line("heading", choice, verdict), outcome, assetsShown(transcript), line("steps", steps));
}

// The reader may paste the command, and a task's id can be any text.
function shellWord(text) {
  return /^[\w.][\w./:-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function assetsShown({ shown, called }) {
  const rows = shown.map(([name, place]) => {
    const asset = grid.assets[place];
    if (!asset) return line("soft", `${name}, which was put together for this attempt, and is not in the library`);
    const summary = [kindTag(asset.kind), ` ${asset.gist} `, called.includes(name) && span("soft", "(called)")];
    return fold(summary, () => block(name, asset.text));
  });
  return line("assets", line("label", rows.length ? "Assets shown to the agent" : "No assets were shown to the agent"), rows);
}

function step(data, index) {
  const title = element("h3", {}, `${index + 1}. ${texts[data.title]} `, data.tokens && span("soft", count(data.tokens, "token")));
  const problem = block("Error", data.problem, "error");
  if (data.isCode) {
    const output = block("Output", data.output) ?? (!problem && line("soft", "It printed nothing."));
    return line("step code", title, block("Code", data.input), output, problem);
  }
  const reply = block("Reply", data.output, "reply") ?? line("soft", "The reply was empty.");
  return line("step model", title, request(data), block("Thinking", data.thinking), reply, problem);
}

function request({ input, turns = [], continues, options, uncertain }) {
  if (!options) return block("Input (the whole request was not recorded)", input);
  return [
    uncertain && line("note", "Several stored requests got this same reply. This is one of them."),
    continues && line("soft", `Sent: the messages and the reply of step ${continues}, and then`),
    turns.map(([role, text, images]) => {
      const label = images ? `Sent, as ${role}, with ${count(images, "image")}` : `Sent, as ${role}`;
      return block(label, text, "sent") ?? line("label", `${label}: no text`);
    }),
    fold(span("soft", "Request options"), () => block("", options)),
  ];
}
