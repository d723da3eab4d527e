// Connects opencode to Epigraph. `epigraph setup opencode` writes this file, and `--remove` deletes it.
// It turns opencode's events into the hooks that other hosts run.

import { spawn } from "node:child_process"
import { existsSync } from "node:fs"

const { server, relay } = __COMMANDS__
const WAKE_STATUS = 2
const WATCHED_TOOLS = /^(bash|write|edit|multiedit|apply_patch|epigraph_.*)$/

export const Epigraph = async ({ client, directory }) => {
  if (!existsSync(relay.at(-1))) return {} // Epigraph has been uninstalled
  const sessions = new Map()
  const running = new Set()

  // Returns our state for a session. A subagent's `root` is the session that started it.
  async function stateOf(id) {
    if (!sessions.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID
      const root = parent ? (await stateOf(parent)).root : id
      if (!sessions.has(id)) sessions.set(id, { id, root, briefed: false, answer: "" })
    }
    return sessions.get(id)
  }

  // Runs a hook, and returns the text that it has for the agent. If it fails, that is empty.
  function run(event, { id, root }, fields = {}) {
    const agent_id = id === root ? undefined : id
    const hook = spawn(relay[0], [...relay.slice(1), "opencode", event])
    const output = { stdout: "", stderr: "" }
    for (const name in output) hook[name].setEncoding("utf8").on("data", (it) => (output[name] += it))
    hook.stdin.on("error", () => {})
    hook.stdin.end(JSON.stringify({ session_id: root, agent_id, cwd: directory, ...fields }))
    const done = new Promise((resolve) => {
      hook.on("error", () => resolve(""))
      hook.on("close", (status) => {
        const reply = JSON.parse(output.stdout || "{}")
        const { additionalContext, permissionDecisionReason } = reply.hookSpecificOutput ?? {}
        const text = additionalContext ?? permissionDecisionReason ?? reply.reason ?? ""
        resolve(status === WAKE_STATUS ? output.stderr : text)
      })
    })
    if (event !== "wait") running.add(done)
    return done.finally(() => running.delete(done))
  }

  // Runs a hook that adds context, after the briefing if the session is new or was compacted.
  async function context(event, state, fields) {
    const isDue = !state.briefed && state.id === state.root
    state.briefed = true
    const briefing = isDue ? await run("start", state) : ""
    return [briefing, await run(event, state, fields)].filter(Boolean).join("\n\n")
  }

  async function onIdle(state) {
    await run("stop", state, { last_assistant_message: state.answer })
    state.answer = ""
    const text = sessions.has(state.id) && (await run("wait", state))
    const parts = [{ type: "text", text, synthetic: true }]
    if (text) await client.session.promptAsync({ path: { id: state.id }, body: { parts } })
  }

  return {
    async config(config) {
      config.mcp = { epigraph: { type: "local", command: server }, ...config.mcp }
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const text = await context("prompt", await stateOf(sessionID), { prompt })
      const id = `${parts.at(-1)?.id ?? "prt"}_epigraph` // parts are ordered by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (!WATCHED_TOOLS.test(tool)) return
      const fields = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const refusal = await run("before", await stateOf(sessionID), fields)
      if (refusal) throw new Error(refusal)
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const fields = { tool_name: tool, tool_input: args, tool_use_id: callID }
      if (tool.startsWith("epigraph_")) fields.tool_response = result
      const text = await context("after", await stateOf(sessionID), fields)
      if (text && result.content) result.content.push({ type: "text", text })
      else if (text) result.output += `\n\n${text}`
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.EPIGRAPH_SESSION = (await stateOf(sessionID)).root
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      ;(await stateOf(sessionID)).answer = text
    },

    async event({ event }) {
      const state = sessions.get(event.properties?.sessionID)
      if (!state || state.id !== state.root) return
      if (event.type === "session.compacted") state.briefed = false
      if (event.type === "session.idle") onIdle(state).catch(() => {})
    },

    async dispose() {
      const roots = [...sessions.values()].filter((state) => state.id === state.root)
      sessions.clear()
      await Promise.all(running)
      await Promise.all(roots.map((state) => run("end", state)))
    },
  }
}
