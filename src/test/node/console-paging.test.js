import assert from 'node:assert/strict'
import { test } from 'node:test'
import { button, inspect, page, see, signIn, visit } from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('crowd')

test('each page is one call for fifty, and the pages hold every sandbox once', async () => {
  const made = []
  const create = async () => made.push((await api('POST', '/sandboxes', {})).id)
  while (made.length < 1000) await Promise.all(Array.from({ length: 50 }, create))
  // Ids sort by age, and the list begins with the newest.
  made.sort().reverse()
  const limits = new Set()
  page.on(
    'request',
    (request) => request.url().includes('/sandboxes?') && limits.add(new URL(request.url()).searchParams.get('limit')),
  )
  await visit('/')
  await signIn(key)
  for (let first = 0; first < 1000; first += 50) {
    await see(made[first])
    assert.deepEqual(await page.getByRole('rowheader').allTextContents(), made.slice(first, first + 50))
    await button('Next').press('Enter')
  }
  await see('Page 20')
  await button('Previous').click()
  await see(made[900])
  assert.deepEqual([...limits], ['50'])
  await page.setViewportSize({ width: 400, height: 720 })
  await inspect('narrow')
})
