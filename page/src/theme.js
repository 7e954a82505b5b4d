// Light or dark: as the address says, else as the reader last chose, else as the system is.

import { amend, param } from "#address";
import { h } from "#dom";

const KEY = "cuxray-theme";
const { style } = document.documentElement;

/** @param {Maybe<string>} theme */
function apply(theme) {
  if (theme === "light" || theme === "dark") style.colorScheme = theme;
}

function change() {
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  apply(isDark ? "light" : "dark");
  try {
    localStorage.setItem(KEY, style.colorScheme);
    amend({ theme: null });
  } catch {
    amend({ theme: style.colorScheme });
  }
}

export function themeSwitch() {
  try {
    apply(localStorage.getItem(KEY));
  } catch {
    // A sandboxed frame has no storage.
  }
  apply(param("theme"));
  return h("button", { class: "quiet", click: change, "aria-label": "Switch between light and dark" }, "◐");
}
