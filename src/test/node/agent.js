// The official MCP clients: the second major version over HTTP, and the first over the command line.
import assert from 'node:assert/strict'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { url } from './lab.js'

const self = { name: 'test', version: '1' }

function agent(client) {
  const result = (name, args = {}) => client.callTool({ name, arguments: args })
  const words = ({ content }) => content.map((part) => part.text ?? '').join('')
  async function said(failed, ...request) {
    const answer = await result(...request)
    assert.equal(answer.isError, failed, words(answer))
    return words(answer)
  }
  return {
    client,
    result,
    text: (...request) => said(false, ...request),
    json: async (...request) => JSON.parse(await said(false, ...request)),
    failure: (...request) => said(true, ...request),
  }
}

export async function overHttp(key) {
  const client = new Client(self, { versionNegotiation: { mode: 'auto' } })
  const requestInit = { headers: { Authorization: `Bearer ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }))
  return agent(client)
}

export async function overStdio(key) {
  const client = new OlderClient(self)
  const env = { ...process.env, FIREPIT_URL: url, FIREPIT_API_KEY: key }
  await client.connect(new StdioClientTransport({ command: process.env.LAB_BINARY, args: ['mcp'], env }))
  return agent(client)
}
