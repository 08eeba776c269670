// The console of the host ash, in a fleet with birch and cedar.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, button, inspect, link, page, row, see, signIn, uploadFiles, visit } from './browser.js'
import { call, newTenant, operatorKey } from './lab.js'

const { api } = await newTenant('spread')
const hostId = async (name) => (await call(operatorKey, 'GET', `/hosts/${name}`)).id
let id

async function drain(name) {
  await button('Drain', row(name)).click()
  await answer('Drain')
  await see('draining', row(name))
}

test('each host shows its own figures, and two are drained', async () => {
  await visit('/hosts')
  await signIn(operatorKey)
  for (const name of ['ash', 'birch', 'cedar']) await row(name).getByLabel('Memory in use').waitFor()
  await drain('ash')
  await drain('cedar')
  await inspect('fleet')
})

test("another tenant's sandbox on another host is made and entered", async () => {
  await page.getByLabel('Tenant').selectOption('spread')
  await link('Sandboxes').click()
  await button('New sandbox').click()
  await answer('Create')
  await see(await hostId('birch'), page.getByRole('definition'))
  id = page.url().split('/').at(-1)
  await link('Files').click()
  await button('Upload').waitFor()
  await uploadFiles({ note: 'carried along' })
  await row('note').waitFor()
  await link('Terminal').click()
  await see('Connected')
  await page.keyboard.type('cat note\n')
  await see('carried along')
})

test('a drain moves it, with its files', async () => {
  await link('Hosts').click()
  await button('Undrain', row('cedar')).click()
  await button('Drain', row('cedar')).waitFor()
  await drain('birch')
  await visit(`/sandboxes/${id}`)
  await page
    .getByRole('definition')
    .getByText(await hostId('cedar'))
    .waitFor({ timeout: 240_000 })
  await see('running')
  await visit(`/sandboxes/${id}/files?path=note`)
  await see('carried along')
  assert.equal((await api('GET', `/sandboxes/${id}`)).host, await hostId('cedar'))
})
