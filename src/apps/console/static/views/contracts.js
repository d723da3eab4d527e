// The contract package: its operations, and the schemas that they use.

import { href } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { badge, count, prompt, note, title } from "../components.js";
import { picker } from "../picker.js";
import { definition, fieldTable, folded } from "./schema.js";

export const name = "Contracts";

export function open(viewSignal) {
  const contents = (signal) => ask("contracts", {}, signal);

  async function load() {
    const { primitives, contracts } = await contents(viewSignal);
    const entries = [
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
    return { entries };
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
    const schema = (name, validity) =>
      once(
        () => ask("contract", { name }, signal),
        (it) => definition(it, validity),
      );

    const describe = () =>
      Promise.all([contents(signal), ask("operation", { name: operation }, signal)]);

    function primitive([{ primitives }, http]) {
      const it = primitives.find(({ id }) => id === operation);
      const heading = (text, name) => h("h2", {}, text, " ", h("code", {}, name));
      const isDaemons = http.not_offered || http.example;
      return [
        note(badge(`class ${it.class}`, "accent"), " ", h("code", {}, it.alias)),
        http.not_offered
          ? h("p.notice", {}, `The gateway does not offer this operation: ${http.not_offered}.`)
          : heading("Over HTTP", `POST /ops/${operation}`),
        http.request
          ? [
              h(
                "p",
                {},
                "The gateway has its own form of this operation, with the fields below. ",
                http.description?.replaceAll("`", ""),
              ),
              fieldTable(http.request, false),
              http.example &&
                folded("over HTTP", [badge("valid", "good"), " over HTTP"], http.example),
            ]
          : !http.not_offered && note("The gateway takes the request below."),
        heading("Request", it.request),
        schema(it.request, isDaemons ? "valid for the daemon only" : "valid"),
        heading("Result", it.result),
        schema(it.result),
      ];
    }

    const summary = ({ version, status, primitives, contracts }) =>
      prompt(
        `Contract package ${version}, ${status.toLowerCase()}`,
        `${count(primitives.length, "operation")} and ${count(contracts.length, "contract")}. Choose one to see its fields and examples.`,
      );

    list.choose(href("contracts", { operation, name }));
    if (name) fill(detail, h("div.page.contract.chosen", {}, title(1, name), schema(name)));
    else if (operation)
      fill(
        detail,
        h("div.page.contract.chosen", {}, title(1, operation), once(describe, primitive)),
      );
    else
      fill(
        detail,
        once(() => contents(signal), summary),
      );
  }

  return { element: h("div.split", {}, list, detail), show };
}
