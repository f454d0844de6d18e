// The server. Every address is relative, so the page works wherever the app is mounted.

import { stored } from "./storage.js";

export const key = stored("sessionStorage", "key");

export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** For addresses: path`runs/${id}` encodes the id. */
export function path(texts, ...values) {
  return String.raw({ raw: texts }, ...values.map(encodeURIComponent));
}

export function query(values) {
  const given = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
  return given.size ? `?${given}` : "";
}

export const get = (address) => request(address).then(read);
export const post = (address, body) => request(address, body).then(read);

/** A run's events as they happen, up to its result. Aborting `signal` cancels the run. */
export async function* events(address, body, signal) {
  const response = await request(address, { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [unread, ended] = ["", false];
  for (;;) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) break;
    const lines = (unread + value).split("\n");
    unread = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const event = parse(line.slice("data:".length));
      if (event.type === "error") throw new ApiError(event.error.message);
      ended = event.type === "run_finished";
      yield event;
    }
  }
  if (!ended) throw new ApiError("The connection was lost before the run ended.");
}

async function request(address, body, signal) {
  const headers = { ...(key.get() && { Authorization: `Bearer ${key.get()}` }) };
  const sent = body && { method: "POST", body: JSON.stringify(body) };
  if (sent) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${address}`, { headers, signal, cache: "no-store", ...sent }).catch(() => {
    throw new ApiError("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && address !== "me") dispatchEvent(new Event("signed-out"));
  const said = await response.json().catch(() => null);
  throw new ApiError(said?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
}

async function read(response) {
  try {
    return parse(await response.text());
  } catch {
    throw new ApiError("The server's reply could not be read.");
  }
}

/** An integer too long for a double keeps its digits: it may be the account that a person is asked to approve. */
function parse(text) {
  const tooLong = (value, source) => /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, found) => (tooLong(value, found?.source) ? JSON.rawJSON(found.source) : value));
}
