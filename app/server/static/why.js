// Show how a reply was chosen.
import { element } from "./dom.js";
import { inLanguage, word } from "./words.js";

const SHOWN = 3; // rows of each list; the rest are folded
const LISTS = { curated: "curatedList", retrieved: "retrievedList" }; // any other was generated

export function summary(answer) {
  const confidence = answer.confidence?.toFixed(2);
  const parts = [word(answer.source), confidence && `${word("confidence")} ${confidence}`];
  return parts.filter(Boolean).join(" · ");
}

// A phone has room only for the answer whose Why? was pressed, which `isChosen`.
export function explanation(answer, isChosen) {
  return element(
    "article",
    isChosen ? "" : "other",
    element("h2", "", answer.system, element("small", "", `${word("release")} ${answer.release}`)),
    element("div", "chosen", element("p", "", answer.reply), element("small", "", summary(answer))),
    element("p", "reason", inLanguage(answer, "why")),
    ...(answer.candidates ? lists(answer) : [element("p", "hint", word("notKept"))]),
  );
}

function lists({ candidates, reply, source }) {
  const ranked = [...candidates].sort((a, b) => b.score - a.score);
  const winner = ranked.find((c) => c.text === reply && c.source === source && !c.ruled_out);
  ranked.sort((a, b) => (b === winner) - (a === winner));
  const inList = (name) => ranked.filter((c) => (LISTS[c.source] ?? "generatedList") === name);
  return [
    list("contexts", contextRows(inList("retrievedList"))),
    ...["curatedList", "retrievedList", "generatedList"].map((name) => {
      return list(name, inList(name).map((c) => candidateRow(c, c === winner)));
    }),
  ];
}

function contextRows(stored) {
  const found = stored.filter((c) => c.context && c.found_by.join() !== "direct");
  found.sort((a, b) => (b.context_similarity ?? -1) - (a.context_similarity ?? -1));
  return found
    .filter((c, at) => at === found.findIndex((other) => other.context === c.context))
    .map((c) => row("", c.context_similarity, c.context));
}

function candidateRow(candidate, won) {
  const { text, context, score, signals, found_by: searches, ruled_out: ruledOut } = candidate;
  const figures = Object.entries(signals).map(([name, v]) => `${word(name)} ${v?.toFixed(2)}`);
  const note = inLanguage(candidate, "note");
  const details = [context && `↳ ${context}`, !ruledOut && note, ...searches.map((name) => word(name))];
  return row(
    `candidate${won ? " winner" : ""}${ruledOut ? " ruled-out" : ""}`,
    score,
    ruledOut ? element("s", "", text) : text,
    won && element("mark", "", word("winner")),
    ruledOut && element("mark", "", word("ruledOut"), note),
    element("small", "", [...details, ...figures].filter(Boolean).join(" · ")),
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
