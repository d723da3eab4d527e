// A Cypher query, with its rows as a table and their nodes in the drawing.
//
// An address can only ever run a query that reads. One that writes needs a button and a reason.

import { go, href } from "../address.js";
import { ask, operate } from "../api.js";
import { button, count, empty, note, properties, table, value } from "../components.js";
import { dialog } from "../dialog.js";
import { h } from "../dom.js";
import { MOST_CARDS } from "../scan.js";
import { graphHeader } from "./overview.js";

const STOP_AFTER_MS = 200; // so that the button does not flash for each quick query
const QUICK_MS = 1000; // a query that takes longer is not run again when the graph changes
const ONLY_READS = "this query writes, and was sent as one that only reads"; // the daemon's words
const EXAMPLE = "MATCH (a)-[r]->(b) RETURN a, r, b LIMIT 25";

export function queryPanel(page, { cypher }) {
  const { graph } = page;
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
  const stopping = new AbortController();
  const stop = h(
    "button",
    { type: "button", hidden: true, onclick: () => stopping.abort() },
    "Stop",
  );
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
      h(
        "div.spread",
        {},
        h("small", {}, "openCypher. Ctrl+Enter runs it."),
        h("div.actions", {}, stop, run),
      ),
    ),
    cypher && results(page, cypher, { input, stop, stopped: stopping.signal }),
  ];
}

function results({ graph, canvas, draw, links, watch, signal }, query, { input, stop, stopped }) {
  /** The outcome of a run that was slow, failed or was stopped. Only Run sends that query again. */
  let kept;

  async function run(limit) {
    const body = { graph, query, limit: Math.min(limit, MOST_CARDS) };
    try {
      return await ask("query", body, AbortSignal.any([signal, stopped]));
    } catch (error) {
      if (stopped.aborted) return { problem: ["Stopped", "Press Run to start it again."] };
      if (error.message === ONLY_READS)
        return { rights: await operate("graph.rights", { graph }, signal) };
      if (!error.code) throw error;
      return { problem: ["The query failed", error.message] };
    }
  }

  async function load(limit) {
    if (kept?.limit === limit) return kept.outcome;
    const began = performance.now();
    const showStop = setTimeout(() => (stop.hidden = false), STOP_AFTER_MS);
    const outcome = await run(limit).finally(() => {
      clearTimeout(showStop);
      stop.hidden = true;
    });
    if (outcome.problem || performance.now() - began > QUICK_MS) kept = { limit, outcome };
    return outcome;
  }

  function render({ problem, rights, columns, rows, row_count, version, warnings, drawing }, more) {
    if (problem) return h("div.failure", { role: "alert" }, empty(...problem));
    if (rights) return writing(graph, input, rights);
    canvas.element.parentElement.classList.toggle("undrawn", !drawing.nodes.length);
    draw(drawing, { namesEdges: true });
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
      warnings.map((warning) => h("p.notice", {}, warning)),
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

/**
 * Returns the button that runs a query that writes. The button runs what is in the box when it is
 * pressed, which may have been edited since Run.
 */
function writing(graph, input, rights) {
  async function write(query, cause, signal) {
    const { changes = {} } = await operate("query.write", { graph, query, cause }, signal);
    const counts = Object.entries(changes).filter(([, number]) => number);
    return {
      detail:
        counts.map(([what, number]) => `${what.replace("_", " ")}: ${number}`).join(", ") ||
        "nothing changed",
    };
  }
  function run() {
    const query = input.value.trim();
    dialog({
      verb: "Run and write",
      done: "Written",
      subject: query,
      about: `It changes ${graph} in one step, which the history keeps. Cancel stops it.`,
      send: (cause, signal) => write(query, cause, signal),
    });
  }
  return rights.write
    ? empty(
        "This query writes",
        "Running it here needs a reason.",
        h("br", {}),
        button("Run and write", null, run),
      )
    : empty("This query writes", "You may only read this graph.");
}
