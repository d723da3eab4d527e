// Uses a remote server through the official TypeScript client, and prints what it saw.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const client = new Client({ name: "test", version: "1" });
const errors = [];
client.onerror = (error) => errors.push(String(error));
const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
const transport = new StreamableHTTPClientTransport(new URL(process.env.MCP_URL), { requestInit });
await client.connect(transport);

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const call = (name, given) => client.callTool({ name, arguments: given });
const entity = (_, number) => ({ name: `n${number}`, entityType: "thing", observations: ["a"] });
await call("create_entities", { entities: Array.from({ length: 3000 }, entity) });

let entities = 0;
let cursor;
do {
  const page = (await call("read_graph", { cursor })).structuredContent;
  entities += page.entities.length;
  cursor = page.cursor;
} while (cursor);

const refused = (await call("read_graph", { graph: "agent:other" })).isError;
await transport.terminateSession();
console.log(JSON.stringify({ tools, entities, refused, errors }));
await client.close();
