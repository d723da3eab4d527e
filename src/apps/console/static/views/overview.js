// The first page: what needs the person, who is doing what, and what happened since they looked.

import { href } from "../address.js";
import { ask, session } from "../api.js";
import {
  agentChip,
  badge,
  button,
  clip,
  empty,
  graphLink,
  isWhole,
  list,
  moment,
  note,
  omissions,
  shortName,
  title,
  value,
} from "../components.js";
import { h } from "../dom.js";
import { taskLink } from "../intent.js";
import { live } from "../live.js";
import { holdings } from "./fleet.js";
import { answerButtons } from "./messages.js";
import { waitingCard, waitingProposal } from "./proposals.js";
import { taskButtons } from "./task-actions.js";

export const name = "Overview";

const KINDS = {
  question: ["Question", "accent"],
  verification: ["To verify", "accent"],
  failed: ["Check failed", "bad"],
  stuck: ["Stuck", "warning"],
  abandoned: ["Abandoned", "warning"],
};
const EPOCH = new Date(0).toISOString();

export function open(signal) {
  // The daemon moves the time of the last look forward at each load. So this tab keeps the first
  // one that it was given, or the news would vanish while it is being read.
  const stored = `epigraph.since.${session().key.slice(-8)}`;

  async function load() {
    const found = await ask("overview", { since: sessionStorage.getItem(stored) }, signal);
    if (!sessionStorage.getItem(stored))
      sessionStorage.setItem(stored, found.overview.since ?? EPOCH);
    for (const agent of found.overview.now) delete agent.last_seen; // it changes at every load
    return found;
  }

  function startAt(time) {
    sessionStorage.setItem(stored, time);
    content.refresh();
  }

  function render({ overview, proposals }) {
    const { needs_you, now, since, news, more_news, is_empty } = overview;
    if (is_empty) return firstStep();
    const cards = proposals.map(waitingProposal);
    const free = now.filter((agent) => !isBusy(agent)).map((agent) => shortName(agent.id));
    const hasStart = since && new Date(since) > new Date(EPOCH);
    const needs = [
      h("h2", {}, "Needs you ", needs_you.length > 0 && badge(needs_you.length, "accent")),
      list(
        "ul.cards.needs",
        needs_you.map((need) => waitingCard(need.proposal ? cards.shift() : needCard(need))),
        { "aria-label": "Needs you" },
      ),
      !needs_you.length && isWhole(overview) && empty("Nothing needs you"),
    ];
    const goingOn = [
      h("h2", {}, "Now"),
      list("ul.now", now.filter(isBusy).map(working), { "aria-label": "Now" }),
      !now.length && note("No agent is at work."),
      free.length > 0 && note(`Connected, with no task: ${clip(free.join(", "), 400)}`),
      h(
        "div.spread.since",
        {},
        h("h2", {}, "Since you last looked ", hasStart && h("small", {}, moment(since))),
        h(
          "div.actions.small",
          {},
          hasStart && button("Show earlier", null, () => startAt(EPOCH)),
          news.length > 0 && button("Mark as seen", null, () => startAt(news[0].time)),
        ),
      ),
      list("ol.news", news.map(newsItem), { "aria-label": "Since you last looked" }),
      more_news && note("Older news is on each project's board."),
      !news.length && isWhole(overview) && note("Nothing has been finished or learned."),
    ];
    return [omissions(overview), h("div.halves", {}, h("div", {}, needs), h("div", {}, goingOn))];
  }

  const content = live(signal, { load, render, every: 3 });
  return { element: h("div.page.wide.overview", {}, title(1, "Overview"), content), show() {} };
}

const firstStep = () =>
  empty(
    "There is nothing here yet",
    "To connect a coding agent, run ",
    h("code", {}, "epigraph setup claude-code"),
    " in a repository. To store a first fact, run ",
    h("code", {}, 'epigraph remember global:notes "The API listens on port 8443"'),
    ".",
  );

function needCard({ kind, graph, time, agent, title, detail, question, task }) {
  const where = question
    ? h("a", { href: href("channels", { channel: graph }) }, "Conversation")
    : graphLink(graph);
  // The overview lists only the tasks that the person may act on.
  const isVerifier = kind === "verification";
  const rights = { work: true, authority: !isVerifier };
  return {
    key: `${graph} ${question?.id ?? task.node.node_id}`,
    buttons: question
      ? answerButtons(question)
      : taskButtons(graph, task, title, rights, { isVerifier }),
    content: [
      h(
        "div.byline",
        {},
        badge(...KINDS[kind]),
        agent && agentChip(agent),
        where,
        h("small", {}, moment(time)),
      ),
      h("p.subject", {}, question ? value(title) : taskLink(graph, task.node.node_id, title)),
      detail && h("blockquote", {}, value(detail)),
    ],
  };
}

const isBusy = ({ status, tasks, files }) => status || tasks.length + files.length > 0;

const working = (agent) => [
  agent.id,
  h("div", {}, agentChip(agent.id), h("small.project", {}, agent.teams.join(", "))),
  h("div", {}, agent.status && h("p", { dir: "auto" }, agent.status), holdings(agent)),
];

const newsItem = ({ kind, graph, id, time, agent, text }) => [
  `${graph} ${id}`,
  h(
    "div.byline",
    {},
    kind === "finished" ? badge("Finished", "good") : badge("Learned", "accent"),
    agent && agentChip(agent),
    graphLink(graph),
    h("small", {}, moment(time)),
  ),
  kind === "learned"
    ? h("a", { href: href("graphs", { graph, node: id }), dir: "auto" }, clip(text, 300))
    : agent
      ? taskLink(graph, id, text)
      : h("a", { href: href("board", { graph, root: id }) }, text), // a goal has no worker
];
