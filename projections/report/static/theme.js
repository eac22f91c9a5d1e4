// Light or dark: the reader's last choice, or else the system's. Paper is always light.

import { drawCharts } from "./canvas.js";

const KEY = "gca-report-theme";

/** A sandboxed preview, as in a mail program, has no storage and throws. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function followTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = withStorage((storage) => storage.getItem(KEY));
  const wanted = () => chosen ?? (system.matches ? "dark" : "light");
  const show = (theme) => {
    document.documentElement.dataset.theme = theme;
    button.setAttribute("aria-pressed", theme === "dark");
    drawCharts();
  };
  button.addEventListener("click", () => {
    chosen = wanted() === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, chosen));
    show(chosen);
  });
  system.addEventListener("change", () => show(wanted()));
  addEventListener("beforeprint", () => show("light"));
  addEventListener("afterprint", () => show(wanted()));
  show(wanted());
}
