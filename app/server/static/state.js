// All that the page knows, as plain data. It is kept in this tab, and never on the server.
const NAME = `huiying ${location.pathname}`;
const DETAILED = 30; // exchanges whose candidates survive a reload: a tab may store only 5 MB

export const state = {
  language: read("localStorage", "language") ?? navigator.language,
  compare: false,
  draft: "",
  key: "",
  keyProblem: null, // "keyNeeded", "keyWrong", or "offline" if the key could not be checked
  questions: [], // to try
  hasReport: false,
  // Each is { query, systems, status, answers, problem }. Its status goes from "queued" to
  // "waiting", perhaps to "slow", and ends as "answered" or "failed".
  exchanges: [],
  explained: null, // { exchange, answer } as places; null follows the latest reply
  ...JSON.parse(read("sessionStorage", NAME)),
};

export function save() {
  write("localStorage", "language", state.language);
  for (const detailed of [DETAILED, 0]) {
    const exchanges = state.exchanges.map((exchange, at, all) => {
      return all.length - at > detailed ? withoutCandidates(exchange) : exchange;
    });
    if (write("sessionStorage", NAME, JSON.stringify({ ...state, exchanges }))) return;
  }
}

function withoutCandidates(exchange) {
  const answers = exchange.answers.map((answer) => ({ ...answer, candidates: null }));
  return { ...exchange, answers };
}

// Storage may be full or switched off. The page then works until it is reloaded.
function read(storage, name) {
  try {
    return window[storage].getItem(name);
  } catch {
    return null;
  }
}

function write(storage, name, value) {
  try {
    window[storage].setItem(name, value);
    return true;
  } catch {
    return false;
  }
}
