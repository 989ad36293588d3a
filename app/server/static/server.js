// Requests to the server. A failure is thrown as { code, message }.
const TIMEOUT_MS = 120_000;
const HISTORY = 10; // exchanges sent along with a query

export async function request(path, key, body, cancel = new AbortController()) {
  const token = key.trim().replace(/[^ -~]/g, "?"); // a header holds ASCII only
  const timer = setTimeout(() => cancel.abort(), TIMEOUT_MS);
  let response, content;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      signal: cancel.signal,
    });
    content = await response.json();
  } catch {
    // A proxy's error page is not JSON either.
    throw { code: cancel.signal.aborted ? "timeout" : "offline" };
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw content?.error ?? { code: "offline" };
  return content;
}

// The answered turns of both sides. Under comparison, each system hears its own replies.
export function historyFor(system, earlier) {
  return earlier
    .filter(({ status }) => status === "answered")
    .slice(-HISTORY)
    .flatMap(({ query, answers }) => {
      return [query, (answers.find((answer) => answer.system === system) ?? answers[0]).reply];
    });
}
