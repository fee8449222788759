"use strict";
// Users and models wrote most of this data, so it only ever enters the page as text nodes.
const { grid, libraries, texts, featured } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Children may be nested in arrays. Those that are falsy are left out.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

const line = (className, ...children) => element("div", { className }, children);
const span = (className, ...children) => element("span", { className }, children);
const kindTag = (kind) => span("tag", kind.replaceAll("_", " "));
const command = (text) => element("code", {}, `evosmith ${text}`);

// `place` is a text's place in `texts`. Nothing is drawn for an empty one.
function block(label, place, className = "") {
  if (!texts[place]) return null;
  return line(`block ${className}`, label && line("label", label), element("pre", {}, texts[place]));
}

// The body is built when it is first opened.
function fold(summary, body) {
  const details = element("details", {}, element("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(line("folded", body())), { once: true });
  return details;
}
