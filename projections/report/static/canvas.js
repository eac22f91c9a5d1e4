// Canvases that Chart.js draws, again whenever the view or the theme changes.

import { h } from "./dom.js";

/** For each canvas, a function that gives its Chart.js configuration in the present theme. */
const chartPlans = new WeakMap();

/** A canvas cannot read CSS, so ask the browser what a colour comes to. */
export function resolved(colour, alpha = 1) {
  const probe = document.body.appendChild(h("i.probe", { "--colour": colour }));
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
  probe.remove();
  return `rgba(${red}, ${green}, ${blue}, ${alpha})`;
}

export function axis(title, { lines = true, ticks = {}, ...rest } = {}) {
  return {
    title: { display: true, text: title },
    grid: { display: lines, color: resolved("var(--faint)"), tickLength: 6 },
    border: { color: resolved("var(--line)") },
    ticks: { maxRotation: 0, ...ticks },
    ...rest,
  };
}

/** `alternative` gives the same figures as text, or leads to them. */
export function chartFigure(title, description, plan, alternative) {
  const canvas = h("canvas", { role: "img", "aria-label": `${title}. ${description}` });
  chartPlans.set(canvas, plan);
  return h("figure", h("figcaption", title), h("div.chart", canvas), alternative);
}

export function drawCharts() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  const canvases = document.querySelectorAll("main canvas");
  if (!canvases.length) return;
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, locale: "en-US" });
  Chart.defaults.color = resolved("var(--soft)");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const { legend } = Chart.defaults.plugins;
  Object.assign(legend, { display: false, align: "start" });
  Object.assign(legend.labels, { usePointStyle: true, boxHeight: 7 });
  for (const canvas of canvases) new Chart(canvas, chartPlans.get(canvas)());
}
