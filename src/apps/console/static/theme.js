// Light or dark: the system's choice, until the person makes another.

import { fill, h } from "./dom.js";

const STORED = "epigraph.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** Dispatches "change" whenever the theme changes. */
export const themeEvents = new EventTarget();

const other = () => (root.dataset.theme === "dark" ? "light" : "dark");
const button = h("button.quiet", { onclick: toggle });

function apply() {
  root.dataset.theme = localStorage.getItem(STORED) ?? (systemIsDark.matches ? "dark" : "light");
  fill(button, other() === "dark" ? "Dark theme" : "Light theme");
  themeEvents.dispatchEvent(new Event("change"));
}

function toggle() {
  localStorage.setItem(STORED, other());
  apply();
}

export const themeButton = () => button;

systemIsDark.addEventListener("change", apply);
apply();
