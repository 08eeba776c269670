import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, button, dialog, inspect, link, page, row, see, signIn, visit } from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('volumes')

test('a volume is made, filled, copied and deleted', async () => {
  await visit('/volumes')
  await signIn(key)
  await button('New volume').click()
  await answer('Make', { Name: 'no good', 'Size in MiB': '8' })
  await see('must be 1 to 63 letters', dialog)
  await answer('Make', { Name: 'data' })
  await link('data').click()
  await see('This folder is empty.')
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'note.txt', mimeType: 'text/plain', buffer: Buffer.from('kept in a volume') })
  await link('note.txt').waitFor()
  await inspect('volume')

  await link('Volumes').click()
  await see('5 KiB of 8 MiB', row('data'))
  await button('Snapshot').click()
  await answer('Make', { Name: 'before' })
  await link('before').waitFor()
  await inspect('volumes')
  await button('Delete').first().click()
  await answer('Delete')
  await link('data').waitFor({ state: 'detached' })

  await link('before').click()
  await link('note.txt').waitFor()
  assert.equal(await button('Upload').count(), 0)
  await link('note.txt').click()
  await see('kept in a volume')
  await api('DELETE', '/volumes/before')
})
