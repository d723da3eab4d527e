// The frame around the views, and the change from one place to the next.
//
// A view has `name`, and `open(signal)`, which gives `{element, show}`. `show(parameters, signal)`
// is then called for each place in the view. Each signal aborts when its view or place is left.

import { outcomes, report } from "./actions.js";
import { here, href } from "./address.js";
import { signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { agentChip, prompt } from "./components.js";
import { isStrayTap } from "./patch.js";
import { themeButton } from "./theme.js";
import * as approvals from "./views/approvals.js";
import * as board from "./views/board.js";
import * as channels from "./views/channels.js";
import * as contracts from "./views/contracts.js";
import * as fleet from "./views/fleet.js";
import * as graphs from "./views/graphs.js";

const VIEWS = new Map(Object.entries({ graphs, channels, board, approvals, fleet, contracts }));

const NOWHERE = {
  name: "Not found",
  open: () => ({ element: prompt("There is no such page", "Choose one at the top."), show() {} }),
};

function ignoreStrayTap(event) {
  if (!isStrayTap(event)) return;
  event.stopPropagation();
  report("warning", "Nothing was done:", "the list moved just as you tapped. Look, and tap again.");
}

export function openShell(agent, signal) {
  const main = h("main", { tabindex: -1 });
  const tabs = new Map(
    [...VIEWS].map(([id, view]) => [view, h("a", { href: href(id) }, view.name)]),
  );
  let view, opened, inView, inPlace;

  /** The most particular heading, so that Tab goes on from what has just been opened. */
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
    const place = here();
    const wanted = VIEWS.get(place.view) ?? NOWHERE;
    document.querySelector("dialog")?.close();
    inPlace?.abort();
    inPlace = new AbortController();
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
    opened.show(place.parameters, inPlace.signal);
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
    inPlace.abort();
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
