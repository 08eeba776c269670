import assert from 'node:assert/strict'
import { test } from 'node:test'
import { overHttp } from './agent.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('mcp-cells')

test('cells', async () => {
  const template = 'code-interpreter-v1'
  // The first boot may outlast the client's patience.
  await api('DELETE', `/sandboxes/${(await api('POST', '/sandboxes', { template })).id}`)
  const agent = await overHttp(key)
  const { sandbox } = await agent.json('create_sandbox', { template })
  assert.equal(await agent.text('run_code', { sandbox, code: 'x = 6' }), '[It printed nothing.]')
  assert.match(await agent.failure('run_code', { sandbox, code: 'while True: pass', timeoutSeconds: 3 }), /interrupted/)
  assert.equal(await agent.text('run_code', { sandbox, code: 'x * 7' }), '42\n')
  const error = await agent.failure('run_code', { sandbox, code: '1 / 0' })
  assert.ok(error.includes('ZeroDivisionError: division by zero') && !error.includes('\x1b'), error)

  const plot = await agent.result('run_code', {
    sandbox,
    code: 'import matplotlib.pyplot as p; p.plot([1, x]); p.show()',
  })
  assert.deepEqual(
    plot.content.map((part) => part.mimeType),
    ['image/png'],
  )
  assert.ok(Buffer.from(plot.content[0].data, 'base64').readUInt32BE(16) > 300, 'its width')

  assert.match(
    await agent.text('run_code', { sandbox, code: 'print("a" * 50000)' }),
    /bytes are cut here. All of it is in/,
  )
  const plain = await agent.json('create_sandbox')
  for (const where of [sandbox, plain.sandbox]) {
    assert.match(
      await agent.text('run_code', { sandbox: where, code: 'console.log(6 * 7)', language: 'javascript' }),
      /^42\n/,
    )
  }
})
