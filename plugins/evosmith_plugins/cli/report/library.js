// What one seed of one variant learned, and how.

function drawLibrary({ label, run, tested, learned, given, removed, proposals, config }) {
  const asset = (data) => assetRow(data, tested);
  const kept = proposals.items.filter((item) => item.kept).length;
  const fates = proposals.total === proposals.items.length ? `: ${kept} kept, ${proposals.total - kept} rejected` : "";
  byId("library").replaceChildren(line("",
    element("h3", {}, label && `${label}: `, `${count(learned.total, "asset")} added or changed`),
    list(learned, asset, `diff ${run}`),
    removed.length && element("p", {}, `Removed from the starting library: ${removed.join(", ")}`),
    line("rest",
      given.total && fold(`${count(given.total, "asset")} that it started with, unchanged`,
        () => list(given, asset, `show ${run} --asset NAME`)),
      proposals.total && fold(`${count(proposals.total, "proposal")}${fates}`,
        () => list(proposals, proposalRow, `show ${run} --proposals`)),
      fold("The full config, and the plugins' versions", () => block("", config)))));
}

const FIRST_ROWS = 12;

// The first rows, and a button for the others. `more` is the command that gives what the page does not hold.
function list({ items, total }, row, more) {
  const button = element("button", { className: "link" }, `Show ${items.length - FIRST_ROWS} more`);
  button.onclick = () => button.replaceWith(line("", items.slice(FIRST_ROWS).map(row)));
  const leftOut = total - items.length;
  return [
    items.slice(0, FIRST_ROWS).map(row),
    items.length > FIRST_ROWS && button,
    leftOut && line("note", `${leftOut.toLocaleString("en")} more are left out of this page. See: `, command(more)),
  ];
}

function assetRow({ name, kind, gist, text, tests, shown, origin }, tested) {
  const use = tested && span("soft", `Shown on ${shown.toLocaleString("en")} of ${count(tested, "task")}`);
  return fold([kindTag(kind), ` ${gist} `, use], () => [
    block(name, text),
    block("Its tests", tests),
    origin && [line("label", `Made in round ${origin.round}`), reasons(origin)],
  ]);
}

function proposalRow(proposal) {
  const fate = proposal.kept ? "kept" : "rejected";
  const diffLine = (text) => line({ "+": "added", "-": "removed" }[text[0]] ?? "", text || " ");
  return fold([`Round ${proposal.round}, `, span(fate, fate), `. ${proposal.title}`], () => [
    reasons(proposal),
    proposal.diff && element("pre", {}, texts[proposal.diff].split("\n").map(diffLine)),
  ]);
}

function reasons({ rationale, tasks, decisions }) {
  return [
    line("", texts[rationale]),
    tasks.length && line("soft", `From the training tasks ${tasks.join(", ")}`),
    decisions.map(({ accepted, gate, reason }) => line(accepted ? "kept" : "rejected", `${gate}: ${reason}`)),
  ];
}
