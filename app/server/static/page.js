// What the user and the server do to the state. Each change is saved, and the page drawn from it.
import { $ } from "./dom.js";
import { draw } from "./draw.js";
import { historyFor, request } from "./server.js";
import { save, state } from "./state.js";
import { isChinese } from "./words.js";

const SLOW_MS = 8000; // from then on the user may try again, and the next message need not wait
const PHONE = matchMedia("(max-width: 760px)"); // as in page.css
const attempts = new Map(); // the AbortController of each exchange that is under way

function change(record, fields) {
  Object.assign(record, fields);
  save();
  draw();
}

function send(query) {
  const systems = state.compare ? ["default", "paper"] : [null];
  const exchange = { query, systems, status: "queued", answers: [], problem: null };
  change(state, { exchanges: [...state.exchanges, exchange], explained: null });
  $("log").scrollTop = $("log").scrollHeight;
  askNext();
}

function retry(exchange) {
  abandon(exchange);
  change(exchange, { status: "queued", problem: null });
  askNext();
}

function abandon(exchange) {
  attempts.get(exchange)?.abort();
  attempts.delete(exchange);
}

// One at a time and in order, so that each message is read with the replies before it.
async function askNext() {
  const withStatus = (status) => state.exchanges.find((exchange) => exchange.status === status);
  const exchange = withStatus("queued");
  if (!exchange || withStatus("waiting")) return;
  const attempt = new AbortController();
  const moveOn = (fields) => {
    if (attempts.get(exchange) !== attempt) return;
    change(exchange, fields);
    askNext();
  };
  attempts.set(exchange, attempt);
  change(exchange, { status: "waiting" });
  const timer = setTimeout(moveOn, SLOW_MS, { status: "slow" });
  const outcome = await answersTo(exchange, attempt).then(
    (answers) => ({ status: "answered", answers }),
    (problem) => ({ status: "failed", problem }),
  );
  clearTimeout(timer);
  moveOn(outcome);
  if (outcome.answers) lookAround();
}

function answersTo(exchange, attempt) {
  const earlier = state.exchanges.slice(0, state.exchanges.indexOf(exchange));
  const answers = exchange.systems.map((system) => {
    const body = { query: exchange.query, history: historyFor(system, earlier), system };
    return withKey("reply", body, attempt);
  });
  return Promise.all(answers);
}

// A request that needs the key, if the server has one. Its outcome says whether the key is right.
async function withKey(path, body, attempt) {
  const { key } = state;
  try {
    const content = await request(path, key, body, attempt);
    state.keyProblem = null;
    return content;
  } catch (problem) {
    if (problem.code === "invalid_api_key" && key === state.key) {
      state.keyProblem = key ? "keyWrong" : "keyNeeded";
    }
    throw problem;
  }
}

// Learn what the release offers, which may change at any time. What lacked the key is sent again.
async function lookAround() {
  try {
    const [welcome, health] = await Promise.all([withKey("welcome"), request("health", "")]);
    change(state, { questions: welcome.questions, hasReport: health.report });
    state.exchanges.filter(({ problem }) => problem?.code === "invalid_api_key").forEach(retry);
  } catch (problem) {
    const keyIsUnchecked = state.keyProblem && problem.code !== "invalid_api_key";
    change(state, keyIsUnchecked ? { keyProblem: "offline" } : {});
  }
}

function explain(exchange, answer) {
  // On a phone the panel covers the chat, so it gets a history entry for Back to leave.
  if (PHONE.matches && !history.state?.explaining) history.pushState({ explaining: true }, "");
  change(state, { explained: { exchange, answer } });
  if (PHONE.matches) $("close").focus();
}

function closePanel() {
  if (history.state?.explaining) history.back();
}

function sendDraft(event) {
  event.preventDefault();
  const query = $("query").value.trim();
  $("query").focus();
  if (!query) return;
  state.draft = "";
  send(query);
}

$("form").onsubmit = sendDraft;
$("query").onkeydown = (event) => {
  // Enter also confirms an input method's text. Safari has ended the composition by now,
  // and only the key code tells.
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key === "Enter" && !event.shiftKey && !composing) sendDraft(event);
};
$("query").oninput = () => (state.draft = $("query").value);
$("key").oninput = () => (state.key = $("key").value);
$("key-row").onsubmit = async (event) => {
  event.preventDefault();
  await lookAround();
  $(state.keyProblem ? "key" : "query").select();
};
$("log").onclick = ({ target }) => {
  const { action, question, exchange, answer } = target.dataset;
  if (action === "send") send(question);
  if (action === "retry") retry(state.exchanges[exchange]);
  if (action === "explain") explain(Number(exchange), Number(answer));
};
$("compare").onchange = () => change(state, { compare: $("compare").checked });
$("language").onclick = () => change(state, { language: isChinese() ? "en" : "zh-CN" });
$("close").onclick = closePanel;
$("reset").onclick = () => {
  state.exchanges.forEach(abandon);
  change(state, { exchanges: [], explained: null });
  closePanel();
  lookAround();
};
window.onpopstate = draw;
window.onpagehide = document.onvisibilitychange = save; // with what has been typed

draw();
// A reload cuts off what is under way, which a browser may report as a failure. So what came
// after the last reply is asked again.
const lastAnswered = state.exchanges.findLastIndex(({ status }) => status === "answered");
for (const [at, exchange] of state.exchanges.entries()) {
  const isSettled = at <= lastAnswered && ["answered", "failed"].includes(exchange.status);
  if (!isSettled) Object.assign(exchange, { status: "queued", problem: null });
}
askNext();
lookAround();
