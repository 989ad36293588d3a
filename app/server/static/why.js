// Show how a reply was chosen.
import { word } from "./words.js";

const SHOWN = 3; // rows of each list; the rest are folded

// Strings become text nodes, so nothing from a user or the corpus is ever parsed as HTML.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export function summary(answer) {
  const confidence = answer.confidence?.toFixed(2);
  const parts = [word(answer.source), confidence && `${word("confidence")} ${confidence}`];
  return parts.filter(Boolean).join(" · ");
}

export function explanation(answer) {
  const ranked = [...answer.candidates].sort((a, b) => b.score - a.score);
  const winner = ranked.find((c) => c.text === answer.reply && c.source === answer.source);
  ranked.sort((a, b) => (b === winner) - (a === winner));
  const stored = ranked.filter((c) => c.source !== "generated");
  const generated = ranked.filter((c) => c.source === "generated");
  const rows = (candidates) => candidates.map((c) => candidateRow(c, c === winner));
  return element(
    "article",
    "",
    element("h2", "", answer.system, element("small", "", `${word("release")} ${answer.release}`)),
    element("div", "chosen", element("p", "", answer.reply), element("small", "", summary(answer))),
    element("p", "reason", answer.why),
    list("contexts", contextRows(stored)),
    list("retrievedList", rows(stored)),
    list("generatedList", rows(generated)),
  );
}

function contextRows(stored) {
  const found = stored.filter((c) => c.context && c.found_by.join() !== "direct");
  found.sort((a, b) => (b.context_similarity ?? -1) - (a.context_similarity ?? -1));
  return found
    .filter((c, at) => at === found.findIndex((other) => other.context === c.context))
    .map((c) => row("", c.context_similarity, c.context));
}

function candidateRow(candidate, won) {
  const signals = Object.entries(candidate.signals).map(([name, v]) => `${name} ${v?.toFixed(2)}`);
  const context = candidate.context && `↳ ${candidate.context}`;
  const details = [context, candidate.note, ...candidate.found_by, ...signals];
  return row(
    won ? "candidate winner" : "candidate",
    candidate.score,
    candidate.text,
    won && element("mark", "", word("winner")),
    element("small", "", details.filter(Boolean).join(" · ")),
  );
}

function row(className, score, ...content) {
  const figure = element("span", "score", score?.toFixed(3));
  return element("li", className, element("div", "", ...content), figure);
}

function list(title, rows) {
  if (!rows.length) return null;
  const rest = rows.slice(SHOWN);
  const more = element("summary", "", `${word("more")} (${rest.length})`);
  return element(
    "section",
    title,
    element("h3", "", word(title)),
    element("ol", "", ...rows.slice(0, SHOWN)),
    rest.length && element("details", "", more, element("ol", "", ...rest)),
  );
}
