// What waits for a person's ruling.

import { fill, h } from "../dom.js";
import { title } from "../components.js";
import { classifications } from "./classifications.js";
import { proposals } from "./proposals.js";

export const name = "Approvals";

export function open(signal) {
  const outcome = h("p.outcome", { role: "status" });
  const report = (text) => fill(outcome, text);
  const element = h(
    "div.page",
    {},
    h("header.spread", {}, title(1, "Approvals"), outcome),
    h("h2", {}, "Changes to intent"),
    proposals(signal, report),
    h("h2", {}, "Classifications"),
    classifications(signal, report),
  );
  return { element, show() {} };
}
