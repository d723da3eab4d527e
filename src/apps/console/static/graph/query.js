// A Cypher query, with its rows as a table and their nodes in the drawing.
//
// An address can only ever run a query that reads. One that writes needs a button and a reason.

import { dialog } from "../actions.js";
import { go, href } from "../address.js";
import { operate } from "../api.js";
import { button, count, empty, note, properties, table, value } from "../components.js";
import { h } from "../dom.js";
import { MOST_CARDS } from "../scan.js";
import { graphHeader } from "./overview.js";

const ONLY_READS = "this query writes, and was sent as one that only reads"; // the daemon's words
const EXAMPLE = "MATCH (a)-[r]->(b) RETURN a, r, b LIMIT 25";

export function queryPanel(place, { cypher }) {
  const { graph } = place;
  const run = h("button.primary", {}, "Run");
  const input = h("textarea.code", {
    rows: 3,
    spellcheck: "false",
    "aria-label": "Cypher query",
    placeholder: EXAMPLE,
    onkeydown: ({ key, ctrlKey, metaKey }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) run.click();
    },
  });
  input.value = cypher;
  function submit(event) {
    event.preventDefault();
    go("graphs", { graph, cypher: input.value.trim() || EXAMPLE });
  }
  return [
    graphHeader(graph, "Query"),
    h(
      "form.query",
      { onsubmit: submit },
      input,
      h("div.spread", {}, h("small", {}, "openCypher. Ctrl+Enter runs it."), run),
    ),
    cypher && results(place, cypher),
  ];
}

function results({ graph, canvas, read, draw, links, watch, signal }, query) {
  async function load(limit) {
    try {
      return await read("query", { query, drawn: [], limit: Math.min(limit, MOST_CARDS) });
    } catch (error) {
      if (error.message !== ONLY_READS) throw error;
      return { rights: await operate("graph.rights", { graph }, signal) };
    }
  }

  function render({ rights, columns, rows, row_count, version, drawing }, more) {
    if (rights) return writing(graph, query, rights);
    canvas.element.parentElement.classList.toggle("undrawn", !drawing.nodes.length);
    draw(drawing);
    const link = links(drawing);
    function cell({ kind, value: it = null }) {
      if (kind === "node")
        return [
          link(it.id),
          h("details", {}, h("summary", {}, "Properties"), properties(it.properties)),
        ];
      if (kind !== "edge") return value(it);
      const {
        source,
        target,
        properties: { type },
      } = it;
      return h(
        "a",
        { href: href("graphs", { graph, source, target }) },
        typeof type === "string" && type ? type : "edge",
      );
    }
    const cut = rows.length < row_count;
    return [
      note(
        `${cut ? `The first ${rows.length} of ` : ""}${count(row_count, "row")} · version ${version}`,
      ),
      rows.length > 0 &&
        table(
          columns,
          rows.map((row) => row.map(cell)),
        ),
      cut && rows.length < MOST_CARDS && more(),
    ];
  }

  return h("div.results", {}, watch({ load, render, step: 100 }));
}

function writing(graph, query, rights) {
  async function send(cause) {
    const { changes } = await operate("query.write", { graph, query, cause });
    const counts = Object.entries(changes).filter(([, number]) => number);
    return {
      detail:
        counts.map(([what, number]) => `${what.replace("_", " ")}: ${number}`).join(", ") ||
        "nothing changed",
    };
  }
  const run = () =>
    dialog({
      verb: "Run and write",
      done: "Written",
      subject: query,
      about: `It changes ${graph} in one step, which the history keeps.`,
      send,
    });
  return rights.write
    ? empty(
        "This query writes",
        "Running it here needs a reason.",
        h("br", {}),
        button("Run and write", null, run),
      )
    : empty("This query writes", "You may only read this graph.");
}
