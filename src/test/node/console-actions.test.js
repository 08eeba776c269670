// An action hits what the user aimed at, happens once, and loses no work.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  answer,
  button,
  dialog,
  holdCalls,
  inspect,
  link,
  notice,
  page,
  row,
  see,
  signIn,
  uploadFiles,
  visit,
} from './browser.js'
import { newTenant } from './lab.js'

const { key, api } = await newTenant('careful')
const { id } = await api('POST', '/sandboxes', {})
const sh = async (shell) => (await api('POST', `/sandboxes/${id}/exec`, { shell })).stdout
const stateOf = async (sandbox) => (await api('GET', `/sandboxes/${sandbox}`)).state
const others = async () => (await api('GET', '/sandboxes')).items.map((one) => one.id).filter((one) => one !== id)
await visit('/')
await signIn(key)

/** Unlike a locator's click, it goes to whatever is under the pointer. */
async function clickInPlace() {
  await page.mouse.down()
  await page.mouse.up()
}

test('rows keep their places under the pointer, and the focus stays on the button', async () => {
  await button('Suspend', row(id)).hover()
  const other = await api('POST', '/sandboxes', {})
  await see('New rows wait')
  await inspect('rows-held')
  await clickInPlace()
  await see('suspended', row(id))
  assert.equal(await stateOf(other.id), 'running')
  assert.equal(await page.evaluate(() => document.activeElement.textContent), 'Suspend')
  await page.mouse.move(0, 0)
  await button('Delete', row(other.id)).hover()
  await api('DELETE', `/sandboxes/${other.id}`)
  await page.locator('.gone').waitFor()
  await clickInPlace()
  await page.mouse.move(0, 0)
  await row(other.id).waitFor({ state: 'detached' })
  assert.equal(await dialog.count(), 0)
})

test('a second click never undoes the first', async () => {
  const calls = []
  const note = (request) => request.method() === 'POST' && calls.push(request.url().split('/').at(-1))
  page.on('request', note)
  for (const [verb, state] of [
    ['Resume', 'running'],
    ['Pause', 'paused'],
    ['Resume', 'running'],
  ]) {
    await button(verb, row(id)).click()
    await see(state, row(id))
    await clickInPlace()
  }
  assert.equal(await stateOf(id), 'running')
  page.off('request', note)
  assert.deepEqual(calls, ['resume', 'pause', 'resume'])
})

test("a form that is at work can't be cancelled, and a lost reply makes no second sandbox", async () => {
  const create = await holdCalls('**/api/v1/sandboxes')
  await button('New sandbox').click()
  await answer('Create')
  await create.arrived
  await button('Working…').waitFor()
  assert.ok(await button('Cancel').isDisabled())
  await button('Cancel').click({ force: true })
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press('Escape')
  create.release((call) => call.fetch().then(() => call.abort()))
  await see('may or may not have happened', dialog)
  await answer('Create', { Labels: 'a=b' })
  await see('earlier attempt did create', dialog)
  await answer('Create', { Labels: '' })
  await page.waitForURL(/sandboxes\/\w+$/)
  assert.deepEqual(await others(), [page.url().split('/').at(-1)])
  await api('DELETE', `/sandboxes/${(await others())[0]}`)
})

test('an outcome that comes after Back is told, and leaves the user where they are', async () => {
  for (const [cpus, outcome] of [
    ['99', 'New sandbox failed.'],
    ['1', 'New sandbox: done.'],
  ]) {
    await visit('/secrets')
    await link('Sandboxes').click()
    const create = await holdCalls('**/api/v1/sandboxes')
    await button('New sandbox').click()
    await answer('Create', { vCPUs: cpus })
    await create.arrived
    await page.goBack()
    await dialog.waitFor({ state: 'detached' })
    create.release()
    await see(outcome, notice)
    assert.match(page.url(), /#\/secrets$/)
  }
  await link('Templates').click()
  await notice.waitFor({ state: 'detached' })
  await api('DELETE', `/sandboxes/${(await others())[0]}`)
})

test('an upload asks before it replaces a file', async () => {
  await sh('echo old >notes')
  await visit(`/sandboxes/${id}/files`)
  await row('notes').waitFor()
  await sh('echo unlisted >late')
  await uploadFiles({ late: 'new' })
  await button('Cancel', dialog).click()
  await uploadFiles({ notes: 'new', fresh: 'x' })
  await see('notes', dialog)
  assert.equal(await sh('cat notes late'), 'old\nunlisted\n')
  await answer('Replace')
  await row('fresh').waitFor()
  assert.equal(await sh('cat notes late'), 'newunlisted\n')
})

test('uploads show their progress, hold up a reload, and go on past one that fails', async () => {
  const leavingIsQuestioned = () =>
    page.evaluate(() => !window.dispatchEvent(new window.Event('beforeunload', { cancelable: true })))
  const tooLong = 'n'.repeat(300)
  const first = await holdCalls(/files\?path=.*one$/)
  await uploadFiles({ one: '1', [tooLong]: '2', three: '3' })
  await see('Uploading one, and then 2 more')
  await page.getByRole('progressbar').waitFor()
  await inspect('uploading')
  assert.ok(await leavingIsQuestioned())
  first.release()
  await see(`${tooLong} wasn't uploaded.`, notice)
  await row('three').waitFor()
  assert.equal(await sh('cat one three'), '13')
  assert.ok(!(await leavingIsQuestioned()))
  await button('Dismiss').click()
})

test('deleting a file never deletes the folder that has taken its place', async () => {
  await sh('rm three; mkdir three; echo kept >three/work')
  await button('Delete', row('three')).click()
  await answer('Delete')
  await see('It has become a folder', dialog)
  assert.equal(await sh('cat three/work'), 'kept\n')
  await button('Cancel').click()
  await button('Delete', row('three/')).click()
  await answer('Delete')
  await dialog.waitFor({ state: 'detached' })
  assert.equal(await sh('test -e three || echo gone'), 'gone\n')
})

test("a shell goes on behind the sandbox's other tabs, and waits out a pause", async () => {
  await link('Terminal').click()
  await see('Connected')
  await page.keyboard.type('echo began-$((1+1)); until test -e go; do sleep 0.1; done; echo ended-$((2+2))\n')
  await see('began-2')
  await link('Files').click()
  await row('notes').waitFor()
  await button('Pause').click()
  await see('Resume it to go inside')
  await link('Terminal').click()
  await see('The sandbox is paused. Resume it to go on.')
  await button('Resume').click()
  await see('Connected')
  await sh('touch go')
  await see('ended-4')
})

test('a new key stays on screen after a second Enter, and is copied', async () => {
  await link('Keys').click()
  await button('New key').click()
  await dialog.getByLabel('Name').fill('twice')
  await page.keyboard.press('Enter')
  const made = await dialog.getByLabel('Key', { exact: true }).inputValue()
  await page.keyboard.press('Enter')
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write'])
  await button('Copy').click()
  await see('Copied.', dialog)
  assert.equal(await page.evaluate(() => window.navigator.clipboard.readText()), made)
  await inspect('new-key')
  await button('Close').click()
})

test("Delete on a tag's row deletes that tag alone", async () => {
  const checkpoint = await api('POST', `/sandboxes/${id}/checkpoints`, {})
  const build = await api('POST', '/builds', { template: 'app:v1', tags: ['v2', 'v3'], checkpoint: checkpoint.id })
  await link('Templates').click()
  await see('v2', row(build.id).last())
  await button('Delete', row('app:v2')).click()
  await answer('Delete')
  await row('app:v2').waitFor({ state: 'detached' })
  assert.deepEqual(
    (await api('GET', '/templates/app')).tags.map(({ tag }) => tag),
    ['v1', 'v3'],
  )
  await button('Delete', row('app:v1')).click()
  await dialog.getByLabel('Delete the whole template').check()
  await answer('Delete')
  await see('No builds yet')
})
