import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, button, dialog, inspect, link, page, row, see, signIn, visit } from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('hooked')

test('a webhook is made, shows why its delivery fails, and delivers once it is corrected', async () => {
  await visit('/webhooks')
  await signIn(key)
  await button('New webhook').click()
  await answer('Create', { URL: 'https://a.test/redirect?to=/', Name: 'billing', Events: 'created' })
  assert.match(await dialog.getByLabel('Signing secret').inputValue(), /^whsec_/)
  await button('Close', dialog).click()
  await api('POST', '/sandboxes', { name: 'web', labels: { old: '1', text: 'two\nlines', 'firepit.x': 'y' } })
  await see('failing', row('billing'))
  await inspect('webhooks')

  await link('billing').click()
  await see('the receiver answered 302', row('created'))
  await button('Disable').click()
  await see('failed', row('created'))
  await inspect('webhook')
  await button('Edit').click()
  await answer('Save', { URL: 'https://a.test/hook' })
  await button('Enable').click()
  await button('Retry failed').click()
  await see('delivered', row('created'))
  await button('Test').click()
  await see('The test arrived: the receiver answered 200')
})

test('a sandbox is listed by its name, and renamed with its labels', async () => {
  await visit('/sandboxes')
  await link('web').click()
  await button('Edit name and labels').click()
  await answer('Save', { Name: 'api', Labels: 'new=2' })
  await page.getByRole('heading', { name: 'Sandbox api' }).waitFor()
  assert.deepEqual((await api('GET', '/sandboxes/api')).labels, { new: '2', text: 'two\nlines', 'firepit.x': 'y' })
  await inspect('named-sandbox')
})
