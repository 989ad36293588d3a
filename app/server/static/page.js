// The conversation. It lives in this tab only: the server keeps none of it.
import { element, explanation, summary } from "./why.js";
import { language, switchLanguage, word } from "./words.js";

const HISTORY = 10; // exchanges sent along with a query
const $ = (id) => document.getElementById(id);

let exchanges = []; // each has a query, and an answer from every system asked

async function ask(query, system, earlier) {
  // Under comparison, each system hears its own side of the conversation.
  const history = earlier.slice(-HISTORY).flatMap(({ query, answers }) => {
    return [query, (answers.find((answer) => answer.system === system) ?? answers[0]).reply];
  });
  const key = $("key").value.trim().replace(/[^ -~]/g, "?"); // a header holds ASCII only
  const response = await fetch("reply", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ query, history, system }),
  });
  const body = await response.json();
  if (!response.ok) throw body;
  return body;
}

async function send() {
  const query = $("query").value.trim();
  if (!query || $("send").disabled) return;
  const bubble = element("p", "query", query);
  $("log").append(bubble);
  $("query").value = "";
  $("send").disabled = $("reset").disabled = $("problem").hidden = true;
  try {
    const systems = $("compare").checked ? ["default", "paper"] : [null];
    const answers = await Promise.all(systems.map((system) => ask(query, system, exchanges)));
    exchanges.push({ query, answers });
    $("key-row").hidden = true;
    $("log").append(replies(answers));
    explain(answers);
    showReportLink();
  } catch ({ error }) {
    bubble.remove();
    $("query").value = query + $("query").value; // nothing typed is lost
    $("problem").textContent = error ? word(error.code, error.message) : word("offline");
    $("problem").hidden = false;
    if (error?.code === "invalid_api_key") $("key-row").hidden = false;
  }
  $("send").disabled = $("reset").disabled = false;
  $("log").scrollTop = $("log").scrollHeight;
}

function replies(answers) {
  const bubbles = answers.map((answer) => {
    const why = element("button", "open", word("why"));
    why.onclick = () => {
      explain(answers);
      document.body.classList.add("explaining"); // on a phone the panel covers the chat
    };
    const label = answers.length > 1 && `${answer.system} · `;
    const footer = element("small", "", label, summary(answer), " ", why);
    return element("div", "reply", element("p", "", answer.reply), footer);
  });
  return element("div", "replies", ...bubbles);
}

function explain(answers) {
  $("why").replaceChildren(...(answers?.map(explanation) ?? [element("p", "hint", word("hint"))]));
  $("panel").scrollTop = 0;
}

async function showReportLink() {
  $("report").hidden = !(await (await fetch("health")).json()).report;
}

function render() {
  document.documentElement.lang = language();
  for (const node of document.querySelectorAll("[data-word]")) {
    node.textContent = word(node.dataset.word);
  }
  $("query").placeholder = $("query").ariaLabel = word("placeholder");
  $("log").replaceChildren(
    ...exchanges.flatMap(({ query, answers }) => [element("p", "query", query), replies(answers)]),
  );
  explain(exchanges.at(-1)?.answers);
}

$("query").onkeydown = (event) => {
  // Enter also confirms an input method's text. Safari has ended the composition by now,
  // and only the key code tells.
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || composing) return;
  event.preventDefault();
  send();
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  $("query").focus();
  send();
};
$("close").onclick = () => document.body.classList.remove("explaining");
$("reset").onclick = () => {
  exchanges = [];
  document.body.classList.remove("explaining");
  render();
};
$("language").onclick = () => {
  switchLanguage();
  render();
};
render();
showReportLink();
