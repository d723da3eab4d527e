// The frame around the views. It opens the view that the address names.
//
// A view has `name`, and `open(signal)`, which returns `{element, show}`. `show(parameters, signal)`
// is then called for each page of the view. Each signal aborts when its view or page is left.

import { outcomes, report } from "./actions.js";
import { here, href } from "./address.js";
import { ask, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { agentChip, prompt } from "./components.js";
import { live } from "./live.js";
import { isStrayTap } from "./patch.js";
import { themeButton } from "./theme.js";
import * as approvals from "./views/approvals.js";
import * as board from "./views/board.js";
import * as channels from "./views/channels.js";
import * as contracts from "./views/contracts.js";
import * as fleet from "./views/fleet.js";
import * as graphs from "./views/graphs.js";
import * as overview from "./views/overview.js";

const VIEWS = new Map(
  Object.entries({ overview, graphs, channels, board, approvals, fleet, contracts }),
);

const NOWHERE = {
  name: "Not found",
  open: () => ({ element: prompt("There is no such page", "Choose one at the top."), show() {} }),
};

function ignoreStrayTap(event) {
  if (!isStrayTap(event)) return;
  event.stopPropagation();
  report("warning", "Nothing was done:", "the list moved just as you tapped. Look, and tap again.");
}

/** Keeps a number on each tab where something waits for the person. */
function showCounts(tabs, signal) {
  function render(counts) {
    for (const [id, count] of Object.entries(counts)) {
      const view = VIEWS.get(id);
      const number = count > 0 && h("span.badge.accent.count", { "aria-hidden": "true" }, count);
      fill(tabs.get(view), view.name, number).ariaDescription = number ? `${count} waiting` : null;
    }
  }
  // The panel is never put on the page, so each view reports an outage by itself.
  live(signal, { load: () => ask("counts", {}, signal), render, every: 10 });
}

export function openShell(agent, signal) {
  const main = h("main", { tabindex: -1 });
  const tabs = new Map(
    [...VIEWS].map(([id, view]) => [view, h("a", { href: href(id) }, view.name)]),
  );
  showCounts(tabs, signal);
  let view, opened, inView, inPage;

  /** Focuses the innermost heading, so that Tab goes on from what has just been opened. */
  const focusContent = () =>
    ([...main.querySelectorAll(".title")].at(-1) ?? main).focus({ preventScroll: true });

  const leave = () =>
    signOut().catch(() =>
      report(
        "bad",
        "Could not sign out",
        "The gateway did not answer, so this session still works. Try again.",
      ),
    );

  function arrive() {
    const address = here();
    const wanted = VIEWS.get(address.view) ?? NOWHERE;
    document.querySelector("dialog")?.close();
    inPage?.abort();
    inPage = new AbortController();
    if (wanted !== view) {
      inView?.abort();
      inView = new AbortController();
      view = wanted;
      opened = view.open(inView.signal);
      fill(main, opened.element);
      main.scrollTop = 0;
      for (const [its, tab] of tabs) tab.ariaCurrent = its === view ? "page" : null;
      document.title = `${view.name} · Epigraph`;
    }
    opened.show(address.parameters, inPage.signal);
    // On a narrow screen, what was chosen lies below the list or the drawing.
    main.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }

  function focusSearch(event) {
    const field = [...main.querySelectorAll("input[type=search]")].at(-1);
    if (event.key !== "/" || event.target.matches("input, textarea") || !field) return;
    event.preventDefault();
    field.select();
    field.focus();
  }

  addEventListener(
    "hashchange",
    () => {
      arrive();
      focusContent();
    },
    { signal },
  );
  addEventListener("keydown", focusSearch, { signal });
  addEventListener("click", ignoreStrayTap, { signal, capture: true });
  signal.addEventListener("abort", () => {
    inPage.abort();
    inView.abort();
  });
  fill(
    document.body,
    h(
      "header.top",
      {},
      h("button.skip", { onclick: focusContent }, "Skip to content"),
      h("span.brand", {}, h("img", { src: "icon.svg", alt: "" }), "Epigraph"),
      h("nav", { "aria-label": "Views" }, [...tabs.values()]),
      h(
        "span.account",
        {},
        agentChip(agent),
        themeButton(),
        h("button.quiet", { onclick: leave }, "Sign out"),
      ),
    ),
    main,
    outcomes(),
  );
  arrive();
}
