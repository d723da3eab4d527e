// The contract package: its operations, and the schemas that they use.

import { href } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { badge, count, empty, note, title } from "../components.js";
import { picker } from "../picker.js";
import { definition } from "./schema.js";

export const name = "Contracts";

export function open(viewSignal) {
  const contents = (signal) => ask("contracts", {}, signal);

  async function load() {
    const { primitives, contracts } = await contents(viewSignal);
    return [
      ...primitives.map(({ id }) => ({
        group: "Operations",
        label: id,
        href: href("contracts", { operation: id }),
      })),
      ...contracts.map((name) => ({
        group: "Contracts",
        label: name,
        href: href("contracts", { name }),
      })),
    ];
  }

  const list = picker(viewSignal, {
    name: "Contracts",
    load,
    every: Infinity,
    none: "The package is empty.",
  });
  const detail = h("div.detail", {});

  function show({ operation, name }, signal) {
    const once = (load, render) => live(signal, { load, render, every: Infinity });
    const schema = (name) => once(() => ask("contract", { name }, signal), definition);

    function primitive({ primitives }) {
      const it = primitives.find(({ id }) => id === operation);
      if (!it) return empty("There is no such operation", "Choose one from the list.");
      const part = (heading, name) => [
        h("h2", {}, heading, " ", h("code", {}, name)),
        schema(name),
      ];
      return [
        note(badge(`class ${it.class}`, "accent"), " ", h("code", {}, it.alias)),
        part("Request", it.request),
        part("Result", it.result),
      ];
    }

    const summary = ({ version, status, primitives, contracts }) =>
      empty(
        `Contract package ${version}, ${status.toLowerCase()}`,
        `${count(primitives.length, "operation")} and ${count(contracts.length, "contract")}. Choose one to see its fields and examples.`,
      );

    list.choose(href("contracts", { operation, name }));
    if (name) fill(detail, h("div.page.contract", {}, title(1, name), schema(name)));
    else if (operation)
      fill(
        detail,
        h(
          "div.page.contract",
          {},
          title(1, operation),
          once(() => contents(signal), primitive),
        ),
      );
    else
      fill(
        detail,
        once(() => contents(signal), summary),
      );
  }

  return { element: h("div.split", {}, list, detail), show };
}
