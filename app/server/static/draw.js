// Draw the page from the state. Nothing else changes what it shows.
import { $, button, element, fill, linked } from "./dom.js";
import { state } from "./state.js";
import { explanation, summary } from "./why.js";
import { isChinese, word } from "./words.js";

const NOT_THE_OWNERS = ["retrieved", "generated", "llm"]; // whose addresses no one has checked

export function draw() {
  drawControls();
  drawLog();
  drawPanel();
}

function drawControls() {
  document.documentElement.lang = isChinese() ? "zh-CN" : "en";
  for (const node of document.querySelectorAll("[data-word]")) {
    set(node, "textContent", word(node.dataset.word));
  }
  $("query").placeholder = $("query").ariaLabel = word("placeholder");
  set($("query"), "value", state.draft);
  set($("key"), "value", state.key);
  set($("problem"), "textContent", state.keyProblem ? word(state.keyProblem) : "");
  $("key-row").hidden = !state.keyProblem;
  $("compare").checked = state.compare;
  $("report").hidden = !state.hasReport || Boolean(state.keyProblem);
  $("report").href = isChinese() ? "report#zh" : "report";
}

// Setting the same value again would move the caret, or have an alert read aloud twice.
function set(node, property, value) {
  if (node[property] !== value) node[property] = value;
}

function drawLog() {
  const log = $("log");
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  fill(log, [
    [[state.language, state.questions], welcome],
    ...state.exchanges.map((exchange, at) => [
      [state.language, exchange.query, exchange.status],
      () => exchangeNode(exchange, at),
    ]),
  ]);
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

function welcome() {
  const greeting = [word("greeting"), state.questions.length > 0 && word("tryThese")];
  return element("div", "welcome", element("p", "", ...greeting), choices("ul", state.questions));
}

function choices(tag, questions) {
  const buttons = questions.map((question) => button("", question, { action: "send", question }));
  return buttons.length > 0 && element(tag, "choices", ...buttons.map((b) => element("li", "", b)));
}

function exchangeNode(exchange, at) {
  const { query, status, answers } = exchange;
  const replies = answers.map((answer, place) => {
    const why = button("open", word("why"), { action: "explain", exchange: at, answer: place });
    const label = answers.length > 1 && `${answer.system} · `;
    return element("div", "reply", ...said(answer), element("small", "", label, summary(answer), " ", why));
  });
  const below = status === "answered" ? element("div", "replies", ...replies) : progress(exchange, at);
  return element("div", "exchange", element("p", "query", query), below);
}

// A reply's text. Its numbered suggestions become buttons.
function said({ reply, source, suggestions }) {
  const numbered = suggestions.map((question, at) => `\n${at + 1}. ${question}`).join("");
  const text = reply.endsWith(numbered) ? reply.slice(0, reply.length - numbered.length) : reply;
  const pieces = NOT_THE_OWNERS.includes(source) ? [text] : linked(text);
  return [element("p", "", ...pieces), choices("ol", suggestions)];
}

function progress({ status, problem }, at) {
  if (status === "queued" || status === "waiting") return element("p", "waiting", word("waiting"));
  const reason = problem ? word(problem.code, word("refused") + problem.message) : word("slow");
  const again = button("", word("retry"), { action: "retry", exchange: at });
  return Object.assign(element("p", "trouble", reason, " ", again), { role: "alert" });
}

function drawPanel() {
  const latest = state.exchanges.findLastIndex(({ status }) => status === "answered");
  const { exchange, answer: chosen } = state.explained ?? { exchange: latest, answer: 0 };
  const before = $("why").firstElementChild;
  const parts = state.exchanges[exchange]?.answers.map((answer, at) => [
    [state.language, exchange, at === chosen],
    () => explanation(answer, at === chosen),
  ]);
  fill($("why"), parts ?? [[state.language, () => element("p", "hint", word("hint"))]]);
  if ($("why").firstElementChild !== before) $("panel").scrollTop = 0;
  document.body.classList.toggle("explaining", Boolean(history.state?.explaining));
}
