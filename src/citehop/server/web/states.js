// What a view shows while it has nothing else: loading, empty, or failed.

import { button, fill, h, icon } from "./dom.js";

export function loading(text = "Loading…") {
  return h(".state.loading", { role: "status" }, h("span.spinner"), text);
}

export function empty(title, text, action) {
  return h(".state", h("h2", title), h("p", text), action);
}

export function failure(error, retry) {
  const again = retry && button("small", retry, "Try again");
  return h(".failure", { role: "alert" }, icon("warning"), h("p", error.message), again);
}

const latest = new WeakMap();

/** Fill `container` with what `build` makes. Of two loads into one container, the later one wins. */
export async function load(container, build, waiting) {
  const placeholder = loading(waiting);
  latest.set(container, placeholder);
  fill(container, placeholder);
  const content = await build().catch((error) => failure(error, () => load(container, build, waiting)));
  if (latest.get(container) === placeholder) fill(container, content);
}
