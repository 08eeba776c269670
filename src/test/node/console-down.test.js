import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { link, page, see, signIn, visit } from './browser.js'
import { call, operatorKey } from './lab.js'

test('the page says that the server has gone', async () => {
  const { id } = await call(operatorKey, 'POST', '/sandboxes', {})
  for (let count = 0; count < 5; count++)
    await call(operatorKey, 'POST', `/sandboxes/${id}/checkpoints`, { kind: 'disk' })
  await visit(`/sandboxes/${id}`)
  await signIn(operatorKey)
  await link('Network').click()
  await see('live', page.getByRole('main'))
  // What the pages read, without their pauses, so that some calls are under way when the server stops.
  const paths = ['/checkpoints', '/checkpoints', '/templates', '/hosts', '/whoami', `/sandboxes/${id}/metrics`]
  let isDown = false
  const readers = paths.map(async (path) => {
    for (let calls = 0; calls < 20_000 && !isDown; calls++) await call(operatorKey, 'GET', path).catch(() => {})
  })
  await promisify(execFile)(process.env.LAB_BINARY, ['down']).finally(() => (isDown = true))
  await Promise.all(readers)
  await see('offline')
})
