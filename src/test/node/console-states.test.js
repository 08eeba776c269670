// The pages follow what happens elsewhere, reach all that is stored, and offer only what the key may do.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, button, dialog, inspect, link, notice, page, row, see, signIn, uploadFiles, visit } from './browser.js'
import { newTenant, operatorKey } from './lab.js'

const { key, api } = await newTenant('truthful')
const { id } = await api('POST', '/sandboxes', { labels: { job: 'first' } })
const sh = async (shell) => (await api('POST', `/sandboxes/${id}/exec`, { shell })).stdout
const gone = (locator) => locator.waitFor({ state: 'detached' })
await visit('/')
await signIn(key)

test('old refusals follow the policy, and a request that failed says so', async () => {
  const longRule = 'GET,POST a-host-with-a-long-name.zone.test/and/a/long/path/after/it'
  const setPolicy = async (policy) => {
    await api('PUT', `/sandboxes/${id}/network`, policy)
    await page.mouse.move(0, 0)
  }
  await visit(`/sandboxes/${id}/network`)
  await sh('curl -s http://x.zone.test/page')
  const refusal = row('x.zone.test:80/page')
  await button('Allow x.zone.test', refusal).click()
  await see('Now allowed', refusal)
  await button('Edit policy').click()
  await answer('Save', { Deny: '*.zone.test' })
  await see('Now denied', refusal)
  await setPolicy({ ask: ['*.zone.test'] })
  await sh('getent hosts asked.zone.test')
  await see('Now needs approval', refusal)
  await see('allowed', row('asked.zone.test').filter({ hasNotText: 'failed' }))
  await setPolicy({})
  await button('Allow x.zone.test', refusal).waitFor()
  await setPolicy({ allow: ['*.zone.test', 'bad.test', 'nowhere.test', longRule] })
  await see('Now allowed', refusal)
  const chip = page.getByRole('definition').getByText(longRule)
  assert.ok(await chip.evaluate((element) => element.scrollWidth <= element.clientWidth))

  await sh('curl -s https://bad.test/; curl -s http://nowhere.test/; true')
  await see("couldn't verify", row('GET bad.test').filter({ hasText: 'failed' }))
  await see('there is no such name', row('nowhere.test').filter({ hasText: 'failed' }))
  await inspect('network-failures')
})

test('a comparison and a folder are read again after a rollback', async () => {
  const checkpoint = await api('POST', `/sandboxes/${id}/checkpoints`, { name: 'same' })
  await sh('touch later')
  await link('Checkpoints').click()
  await page.getByLabel('Under').fill('/home')
  await button('Compare').click()
  await row('later').waitFor()
  await button('Roll back').click()
  await answer('Roll back')
  await see('No file differs')

  await sh('touch later')
  await link('Files').click()
  await row('later').waitFor()
  await api('POST', `/sandboxes/${id}/rollback`, { checkpoint: checkpoint.id, save: false })
  await gone(row('later'))
  await row('.bashrc').waitFor()
})

test('checkpoints of one name are told apart, and a long name leaves the buttons in view', async () => {
  await api('POST', `/sandboxes/${id}/checkpoints`, { name: 'same', kind: 'disk' })
  await api('POST', `/sandboxes/${id}/checkpoints`, { name: 'w'.repeat(128), kind: 'disk' })
  await link('Checkpoints').click()
  const line = page.getByRole('listitem').filter({ hasText: 'www' }).first()
  const { x, width } = await button('Delete', line).boundingBox()
  assert.ok(x + width < 1200)
  const choices = await page.getByLabel('From').locator('option').allTextContents()
  assert.equal(new Set(choices).size, 4)
  await inspect('checkpoint-names')
})

test('a name that is not UTF-8 is opened, filled and deleted', async () => {
  await sh(`mkdir $'odd\\xff%' $'odd\\xfe%'; echo inside >$'odd\\xff%/caf\\xe9'`)
  await link('Files').click()
  await link('odd%FF%25/').press('Enter')
  await link('caf%E9').waitFor()
  assert.equal(await page.evaluate(() => document.activeElement.className), 'panel')
  await uploadFiles({ '5%': 'sent' })
  await row('5%').waitFor()
  assert.equal(await sh(`cat $'odd\\xff%/5%'`), 'sent')
  await link('caf%E9').click()
  await see('inside')
  await link('user').click()
  await button('Delete', row('odd%FF')).click()
  await answer('Delete')
  await gone(dialog)
  assert.equal(await sh('ls -db odd*'), 'odd\\376%\n')
})

test('a page that loses its last row gives way to the one before, and Back returns to the same page', async () => {
  await sh('mkdir many; cd many; touch $(seq -w 201)')
  await visit(`/sandboxes/${id}/files?path=many`)
  await button('Next').click()
  await link('201').click()
  await see('This file is empty')
  await page.goBack()
  await button('Delete', row('201')).click()
  await answer('Delete')
  await link('001').waitFor()

  // Pages of one row spare fifty VMs.
  await page.route('**/sandboxes?limit=50*', (call) =>
    call.continue({ url: call.request().url().replace('limit=50', 'limit=1') }),
  )
  const older = await api('POST', '/sandboxes', { labels: { job: 'second' } })
  const newer = await api('POST', '/sandboxes', { labels: { job: 'second' } })
  await link('Sandboxes').click()
  const box = page.getByRole('searchbox')
  const search = (text) => box.fill(text).then(() => box.press('Enter'))
  await search('job=second')
  await page.waitForURL(/second/)
  await row(newer.id).waitFor()
  await button('Next').click()
  await row(older.id).waitFor()
  await search('job = first')
  await row(id).waitFor()
  await page.goBack()
  await row(older.id).waitFor()
  assert.equal(await box.inputValue(), 'job=second')
  await button('Delete', row(older.id)).click()
  await answer('Delete')
  await row(newer.id).waitFor()
  await page.unrouteAll()
  await api('DELETE', `/sandboxes/${newer.id}`)
})

test('a fork links to its copies, a paused one says so, and one that is deleted elsewhere is gone', async () => {
  await visit(`/sandboxes/${id}`)
  await button('Fork').click()
  await answer('Fork')
  const copy = await notice.getByRole('link').textContent()
  await notice.getByRole('link').click()
  await api('POST', `/sandboxes/${copy}/checkpoints`, { name: 'orphan' })
  await api('POST', `/sandboxes/${copy}/pause`)
  await see('paused')
  await link('Terminal').click()
  await see('The sandbox is paused')
  await api('DELETE', `/sandboxes/${copy}`)
  await see('It is gone', page.getByRole('alert'))
  assert.equal(await page.getByRole('main').getByRole('button').count(), 0)
})

test('a checkpoint whose sandbox is deleted is listed, started and deleted', async () => {
  await link('Checkpoints').click()
  await row('orphan').waitFor()
  await inspect('all-checkpoints')
  await button('New sandbox', row('orphan')).click()
  await answer('Create')
  await page.waitForURL(/sandboxes\/\w+$/)
  await api('DELETE', `/sandboxes/${page.url().split('/').at(-1)}`)
  await page.goBack()
  await button('Delete', row('orphan')).click()
  await answer('Delete')
  await gone(row('orphan'))
})

test("a Dockerfile's lines keep their numbers, and a template that never built is deleted", async () => {
  await link('Templates').click()
  await button('Build a template').click()
  await answer('Build', { Name: 'broken', Dockerfile: '\n\nFROM base\nNONSENSE' })
  await see(/line 4/, dialog)
  await answer('Build', { Dockerfile: 'FROM nowhere.test/none' })
  await page.getByText('failed', { exact: true }).waitFor()
  await link('Templates').click()
  await row('It has no tags').waitFor()
  await inspect('template-without-tags')
  await button('Delete', row('It has no tags')).click()
  await answer('Delete')
  await see('No builds yet')
})

test("a refusal is in the form's own words", async () => {
  await link('Secrets').click()
  await button('New secret').click()
  for (const [name, refusal] of [
    [' ', 'Name: holds only spaces'],
    ['.', "A name can't be empty, or only dots"],
    ['a b', 'Name: must be 1 to 64'],
  ]) {
    await answer('Save', { Name: name, Value: 'hush', 'Hosts that get it': 'a.test' })
    await see(refusal, dialog)
  }
  await answer('Save', { Name: 'token', 'Hosts that get it': '' })
  await see('Hosts that get it: is empty', dialog)
  await answer('Save', { 'Hosts that get it': 'a.test' })
  await row('token').waitFor()

  await visit(`/sandboxes/${id}/files`)
  await button('New folder').click()
  await answer('Make', { Name: '  ' })
  await see('Name: holds only spaces', dialog)
  await visit(`/sandboxes/${id}/network`)
  await button('Edit policy').click()
  await answer('Save', { Secrets: 'none' })
  await see("Secrets: there is no secret 'none'", dialog)
  assert.match(await dialog.locator('code').textContent(), /secret ls$/)
  assert.ok(!(await dialog.textContent()).includes('`'))
  await inspect('refusal')
  await answer('Save', { Secrets: 'token' })
  await gone(dialog)
})

test("deleting a secret says who has it, and revoking one's own key warns", async () => {
  await api('POST', '/keys', { name: 'robot', scope: 'agent', network: { secrets: ['token'] } })
  await link('Secrets').click()
  await button('Delete', row('token')).click()
  await see(`sandbox ${id}`, dialog)
  await see('key robot', dialog)
  await inspect('secret-users')
  await button('Cancel').click()

  const brief = await api('POST', '/keys', { name: 'brief', scope: 'admin' })
  await button('Sign out').click()
  await signIn(brief.key)
  await link('Keys').click()
  await button('Revoke', row('brief')).click()
  await see('You will be signed out', dialog)
  await answer('Revoke')
  await see('The API key was revoked')
})

test('a key that reads is offered nothing that it would be refused', async () => {
  await signIn((await api('POST', '/keys', { name: 'reader', scope: 'read' })).key)
  for (const [path, landmark] of [
    ['/sandboxes', id],
    [`/sandboxes/${id}`, 'of memory'],
    [`/sandboxes/${id}/terminal`, 'can only read'],
    [`/sandboxes/${id}/ports`, 'No link is in force'],
    [`/sandboxes/${id}/checkpoints`, 'this sandbox'],
    [`/sandboxes/${id}/network`, 'Allow'],
    ['/checkpoints', 'same'],
    ['/templates', 'built in'],
    ['/secrets', 'token'],
  ]) {
    await visit(path)
    await see(landmark, page.getByRole('main'))
    assert.deepEqual(await page.getByRole('main').getByRole('button').allTextContents(), [], path)
  }
  assert.equal(await link('Keys').or(link('Hosts')).or(dialog).or(notice).or(page.getByLabel('Tenant')).count(), 0)
})

test('an operator switches to another tenant, and opens a terminal there', async () => {
  await button('Sign out').click()
  await signIn(operatorKey)
  await link('Sandboxes').click()
  await page.getByLabel('Tenant').selectOption('truthful')
  await link(id).click()
  await page.reload()
  await link('Terminal').click()
  await see('Connected')
  await page.keyboard.type('echo as-$(whoami)\n')
  await see('as-user')
  await inspect('other-tenant')
  await page.getByLabel('Tenant').selectOption('default')
  await page.waitForURL(/sandboxes$/)
  await gone(page.getByText('Loading…'))
  assert.equal(await row(id).count(), 0)
})

test('a host shows its real memory beside what it promises', async () => {
  await link('Hosts').click()
  assert.equal(await page.getByLabel('Memory in use').getAttribute('max'), process.env.LAB_MEMORY_MIB)
  await page.getByLabel('Disk in use').waitFor()
  await see('of at most')
})
