import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect, link, page, row, see, signIn, uploadFiles, visit } from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('secure')

test('calls, streams, uploads and the terminal work over TLS and HTTP/2', async () => {
  const sockets = []
  page.on('websocket', (socket) => sockets.push(new URL(socket.url()).protocol))
  await visit('/')
  await signIn(key)
  await see('No sandboxes yet')
  await see('live')
  const { id } = await api('POST', '/sandboxes', {})
  await link(id).click()
  await link('Files').click()
  await row('.bashrc').waitFor()
  await uploadFiles({ large: 'x'.repeat(3 << 20) })
  await see('3 MiB', row('large'))
  await link('Terminal').click()
  await see('Connected')
  await page.keyboard.type('echo size-$(wc -c <large)\n')
  await see(`size-${3 << 20}`)
  await link('Network').click()
  await api('POST', `/sandboxes/${id}/exec`, { shell: 'curl -s http://a.test/' })
  await see('refused', row('GET a.test'))
  await inspect('https')
  const protocols = await page.evaluate(() =>
    window.performance.getEntriesByType('resource').map((call) => call.nextHopProtocol),
  )
  assert.deepEqual([...new Set(protocols.filter(Boolean)), ...sockets], ['h2', 'wss:'])
})
