import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import { test } from 'node:test'
import { button, inspect, link, page, row, see, signIn, visit } from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('console-history')

test('a history shows text as text, and can still be read after the delete', async () => {
  const { id } = await api('POST', '/sandboxes', { labels: { customer: '=1+1' } })
  await api('POST', `/sandboxes/${id}/files/mkdir?path=made`)
  await api('POST', `/sandboxes/${id}/exec`, { argv: ['sh', '-c', 'exit 3', '<img src=x>\u202e'] })
  await visit(`/sandboxes/${id}`)
  await signIn(key)
  await link('History').click()
  await see('exit 3, ', row('command'))
  const command = "sh -c 'exit 3' '<img src=x>\\u202e'"
  assert.deepEqual(await page.getByRole('rowheader').allTextContents(), [command, 'mkdir made', 'created'])
  await see('key admin via api', row('command'))
  await inspect('history')

  await page.getByLabel('Show').selectOption('Files')
  await row('created').waitFor({ state: 'detached' })
  await see('mkdir made')

  await api('DELETE', `/sandboxes/${id}`)
  await page.reload()
  await see('key admin', row('deleted'))
  await inspect('history-deleted')
})

test('usage is shown by label, and downloaded as CSV', async () => {
  await link('Usage').click()
  await see('console-history', row('console-history'))
  await page.getByLabel('By label').fill('customer')
  await page.keyboard.press('Enter')
  await see('=1+1')
  await inspect('usage')
  const [file] = await Promise.all([page.waitForEvent('download'), button('Download CSV').click()])
  assert.match(await readFile(await file.path(), 'utf8'), /^"tenant",.*\r\n"console-history",.*,"'=1\+1",/)
})
