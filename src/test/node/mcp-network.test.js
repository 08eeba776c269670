import assert from 'node:assert/strict'
import { test } from 'node:test'
import { overHttp } from './agent.js'
import { newTenant } from './lab.js'

const owner = await newTenant('mcp-network')
const { api } = owner
await api('PUT', '/secrets/granted', { value: 'granted-value', hosts: ['a.test'] })
await api('PUT', '/secrets/withheld', { value: 'withheld-value', hosts: ['a.test', 'b.test'] })
const network = { allow: ['a.test'], secrets: ['granted'] }
const agent = await overHttp((await api('POST', '/keys', { name: 'agent', scope: 'agent', network })).key)

test("its sandboxes and their forks have its key's policy", async () => {
  const made = await agent.json('create_sandbox')
  assert.deepEqual(made.mayReach, ['a.test'])
  await api('POST', `/sandboxes/${made.sandbox}/network/add`, { allow: ['b.test'], secrets: ['withheld'] })
  const [child] = (await agent.json('fork', { sandbox: made.sandbox })).sandboxes
  await api('PUT', `/sandboxes/${made.sandbox}/network`, network)
  for (const { sandbox } of [made, child]) {
    const command = 'curl -s -w "<%{http_code}>" https://a.test http://b.test; env'
    const printed = await agent.text('run_command', { sandbox, command, user: 'root' })
    assert.match(printed, /<200>[^]*<403>/)
    assert.doesNotMatch(printed, /granted-value/)
  }
  assert.match(await agent.failure('create_sandbox', { network: { allow: ['*'] } }), /network: is no argument/)
  await assert.rejects(api('POST', '/keys', { name: 'wide', network }), /400.*scope 'agent'/)
  await assert.rejects(overHttp((await api('POST', '/keys', { name: 'reader', scope: 'read' })).key))
})

test("no tool finds a sandbox that isn't its key's", async () => {
  const [{ sandbox }] = (await agent.json('list_sandboxes')).sandboxes
  const [wide] = (await api('POST', `/sandboxes/${sandbox}/fork`, {})).items
  const others = await (await overHttp(owner.key)).json('create_sandbox')
  assert.deepEqual(others.mayReach, [])
  const tools = (await agent.client.listTools()).tools.filter((tool) => tool.inputSchema.properties.sandbox)
  assert.equal(tools.length, 12)
  for (const sandbox of [wide.id, others.sandbox]) {
    for (const { name, inputSchema } of tools) {
      const args = Object.fromEntries(inputSchema.required.map((required) => [required, 'true']))
      assert.match(await agent.failure(name, { ...args, sandbox }), /^sandbox_not_found/, name)
    }
    assert.ok(!(await agent.text('list_sandboxes')).includes(sandbox))
  }
  const { id: checkpoint } = await api('POST', `/sandboxes/${wide.id}/checkpoints`, {})
  for (const name of ['rollback', 'diff']) {
    assert.match(await agent.failure(name, { sandbox, checkpoint }), /^checkpoint_not_found/)
  }
  assert.match(await agent.failure('create_sandbox', { template: checkpoint }), /^template_not_found/)
})
