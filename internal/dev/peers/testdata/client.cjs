// Has the official TypeScript client list a server's tools and make some calls.
// Its argument is JSON, {server, calls}, and it prints {tools, results}.
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { StreamableHTTPClientTransport } = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const { ProgressNotificationSchema } = require('@modelcontextprotocol/sdk/types.js');

async function main({ server, calls }) {
  const client = new Client({ name: 'peers', version: '1' });
  client.onerror = (error) => {
    console.error(error);
    process.exitCode = 1;
  };
  await client.connect(server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
    : new StdioClientTransport(server));
  const { tools } = await client.listTools();
  const results = [];
  for (const call of calls) {
    // Not onprogress, which misses a notification that is read together with the result.
    const progress = [];
    client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => progress.push(params.message));
    const result = await client.callTool({ ...call, _meta: { progressToken: results.length } });
    results.push({ ...result, progress });
  }
  client.onerror = undefined;
  await client.close();
  console.log(JSON.stringify({ tools, results }));
}

main(JSON.parse(process.argv[2]));
