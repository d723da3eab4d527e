// Calls to the gateway, and the session that they carry.

// Unlike a cookie, local storage belongs to one port. It holds a session's key, never a token.
const STORED = "epigraph.session";

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

const SIGN_OUT_MS = 5000;

/** Dispatches "change" when this tab or another signs in or out. Its `detail` may say why. */
export const sessionEvents = new EventTarget();

export const session = () => JSON.parse(localStorage.getItem(STORED));

function setSession(value, detail) {
  if (value) localStorage.setItem(STORED, JSON.stringify(value));
  else localStorage.removeItem(STORED);
  sessionEvents.dispatchEvent(new CustomEvent("change", { detail }));
}

addEventListener("storage", ({ key }) => {
  if (key === STORED || key === null) sessionEvents.dispatchEvent(new CustomEvent("change"));
});

/** Parses JSON, keeping large integers such as 64-bit ids exact instead of rounding them. */
export const parseJson = (text) =>
  JSON.parse(text, (key, value, context) => {
    const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    return rounded && context ? JSON.rawJSON(context.source) : value;
  });

async function post(path, bearer, body, signal) {
  const headers = { authorization: `Bearer ${bearer}` };
  let response, text;
  try {
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Refusal({ code: "offline", message: "The gateway does not answer. Is it running?" });
  }
  if (response.headers.get("content-type") !== "application/json") {
    throw new Refusal({ code: "offline", message: `The gateway answered ${response.status}.` });
  }
  const result = parseJson(text);
  if (!response.ok) throw new Refusal(result);
  if (Array.isArray(result))
    result.missing = JSON.parse(response.headers.get("epigraph-missing")) ?? [];
  return result;
}

async function call(path, body, signal) {
  const key = session()?.key;
  try {
    return await post(path, key, body, signal);
  } catch (error) {
    if (error.code === "auth" && session()?.key === key) setSession(null, error.message);
    throw error;
  }
}

/** Calls a daemon's operation. A list from several shards says what it lacks in `missing`. */
export const operate = (name, body, signal) => call(`../ops/${name}`, body, signal);

/** Calls one of the console's own routes. */
export const ask = (name, body, signal) => call(`api/${name}`, body, signal);

/** The first `count` items of a paged operation, and whether there may be more. */
export async function firstOf(name, body, count, signal) {
  const items = [];
  let cursor = null;
  do {
    const limit = Math.min(count - items.length, 1000);
    const page = await operate(name, { ...body, limit, cursor }, signal);
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor && items.length < count);
  return { items, more: Boolean(cursor) };
}

export async function redeem(ticket) {
  setSession(await post("api/redeem", encodeURIComponent(ticket)));
}

export async function signIn(token) {
  setSession(await post("api/sign-in", encodeURIComponent(token)));
}

/** Signs out. The key is forgotten only once the gateway has ended its session. */
export async function signOut() {
  await post("api/sign-out", session().key, undefined, AbortSignal.timeout(SIGN_OUT_MS));
  setSession(null);
}
