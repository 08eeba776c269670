import assert from 'node:assert/strict'
import { test } from 'node:test'
import { button, dialog, inspect, link, page, see, signIn, visit } from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('approver')

test('a waiting request is shown as text on every page, and is allowed or denied there', async () => {
  const { id } = await api('POST', '/sandboxes', { network: { ask: ['a.test'] } })
  const curl = (...words) => api('POST', `/sandboxes/${id}/exec`, { argv: ['curl', '-s', ...words] })
  const notice = page.getByRole('complementary', { name: 'Waiting for approval' })
  await visit('/secrets')
  await signIn(key)

  const allowed = curl('-d', '<img src=x onerror=alert(1)>\x1b]hidden\x07', 'http://a.test/issues?draft=1')
  await see('POST http://a.test/issues', notice)
  await link('Sandboxes').click()
  await see(id)
  await inspect('approval-notice')
  await button('Review', notice).click()
  await see('http://a.test/issues?draft=1', dialog)
  await see('<img src=x onerror=alert(1)>\\u001b]hidden\\u0007', dialog)
  await dialog.getByLabel('Always give this answer').check()
  await inspect('approval')
  await button('Allow', dialog).click()
  assert.match((await allowed).stdout, /hello from a.test/)
  await notice.waitFor({ state: 'detached' })

  const denied = curl('-X', 'DELETE', 'http://a.test/issues')
  await button('Review', notice).click()
  await button('Deny', dialog).click()
  assert.match((await denied).stdout, /denied it/)
  const { allow, ask, deny } = await api('GET', `/sandboxes/${id}/network`)
  assert.deepEqual({ allow, ask, deny }, { allow: ['POST a.test/issues'], ask: ['a.test'], deny: [] })
})
