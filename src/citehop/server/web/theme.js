// Light or dark: the system's choice, until the reader makes another.

import { stored } from "./storage.js";

const chosen = stored("localStorage", "theme");
const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  document.documentElement.dataset.theme = chosen.get() ?? "";
}

/** Switching back to what the system shows goes back to following it. */
export function switchTheme() {
  const system = SYSTEM_IS_DARK.matches ? "dark" : "light";
  const next = (chosen.get() ?? system) === "dark" ? "light" : "dark";
  chosen.set(next === system ? null : next);
  apply();
}

apply();
