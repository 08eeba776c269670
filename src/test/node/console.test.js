import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import { test } from 'node:test'
import { answer, button, dialog, inspect, link, page, row, see, signIn, visit } from './browser.js'
import { newTenant, operatorKey } from './lab.js'

const MARKUP = '<img src=x onerror=alert(1)>'
const { key, api } = await newTenant('acme')
let id

const sh = async (shell) => (await api('POST', `/sandboxes/${id}/exec`, { shell })).stdout

/** Presses Tab until the control has the focus, and then Enter. */
async function pressByKeyboard(control) {
  for (let presses = 0; !(await control.evaluate((element) => element === document.activeElement)); presses++) {
    assert.ok(presses < 60, `Tab never reaches ${control}`)
    await page.keyboard.press('Tab')
  }
  await page.keyboard.press('Enter')
}

test('a wrong key is refused, and the right one shows an empty list', async () => {
  await visit('/')
  await signIn('wrong')
  await see('The API key is missing or wrong')
  await inspect('sign-in')
  await signIn(key)
  await see('No sandboxes yet')
  await inspect('empty')
})

test('a sandbox is made by keyboard alone, and a refusal keeps what was typed', async () => {
  await pressByKeyboard(button('New sandbox'))
  await dialog.waitFor()
  for (const text of ['99', '', `name=fix-the-build\nnote=${MARKUP}`]) {
    await page.keyboard.press('Tab')
    await page.keyboard.type(text)
  }
  await pressByKeyboard(button('Create'))
  await see(/^vCPUs: /, dialog)
  await inspect('create')
  await dialog.getByLabel('vCPUs').fill('1')
  await page.keyboard.press('Enter')
  await see(`note=${MARKUP}`, page.getByRole('definition'))
  id = page.url().split('/').at(-1)
})

test('the terminal runs a shell in colour, follows the window, and lets the keyboard out', async () => {
  await pressByKeyboard(link('Terminal'))
  await see('Connected')
  await page.keyboard.type(`printf '\\e[38;2;255;200;1mgold-%d\\e[0m ${MARKUP}\\n' $((6*7)); ls --color /\n`)
  await page.locator('.xterm-rows span', { hasText: 'gold-42' }).waitFor()
  // The terminal replaces its spans whenever it redraws, so the span is found and read in one step.
  const colour = await page.locator('.xterm-rows').evaluate((rows) => {
    const gold = [...rows.querySelectorAll('span')].find((span) => span.textContent.includes('gold-42'))
    return getComputedStyle(gold).color
  })
  assert.equal(colour, 'rgb(255, 200, 1)')
  await see('usr')
  await inspect('terminal')
  await page.setViewportSize({ width: 600, height: 720 })
  await page.keyboard.type('until [ $(stty size | cut -d" " -f2) -lt 80 ]; do :; done; echo narrow-$?\n')
  await see('narrow-0')
  await page.setViewportSize({ width: 1200, height: 720 })
  await page.keyboard.type('exit 3\n')
  await see('The shell ended with status 3')
  await page.keyboard.press('Control+]')
  await page.keyboard.press('Enter')
  await see('Connected')
})

test("files are browsed, read, sent and fetched, and a guest's names stay text", async () => {
  await sh(
    `mkdir 'a #?%'; cd a*; echo '<script>alert(2)</script>' >'${MARKUP}'; touch $'\\e[31mred\\u202etxt'; ln -s /etc link`,
  )
  await link('Files').click()
  await link('a #?%/').click()
  await see('\\u001b[31mred\\u202etxt')
  const buffer = Buffer.from([0, 255, 13, 10])
  await page.locator('input[type=file]').setInputFiles({ name: 'é+.bin', mimeType: 'text/html', buffer })
  const [download] = await Promise.all([page.waitForEvent('download'), button('Download', row('é+.bin')).click()])
  assert.deepEqual(await readFile(await download.path()), buffer)
  await inspect('files')
  await button('Delete', row('é+.bin')).click()
  await answer('Delete')
  await row('é+.bin').waitFor({ state: 'detached' })
  await link(MARKUP).click()
  await see('<script>alert(2)</script>')
  await page.goBack()
  await link('link').click()
  await link('hostname').waitFor()
  await visit(`/sandboxes/${id}/files?path=/root`)
  await see(/permission|may not/i, page.getByRole('alert'))
})

test('the tree shows checkpoints and forks, compares them, and rolls back', async () => {
  await sh('echo plan >notes.md; echo old >draft.py')
  await link('Checkpoints').click()
  await see('No checkpoints yet')
  await button('Take a checkpoint').click()
  await answer('Take', { Name: 'cloned' })
  const tree = page.getByRole('list', { name: 'Checkpoints and forks' })
  await see('cloned', tree)
  await sh('mkdir app; echo fixed >app/main.py; echo done >>notes.md; rm draft.py')
  await api('POST', `/sandboxes/${id}/checkpoints`, { name: 'first-fix' })
  await button('Fork').click()
  await answer('Fork', { Copies: '2' })
  await tree.getByText('a fork').nth(1).waitFor()
  await button('Roll back', tree.getByRole('listitem').first()).click()
  await answer('Roll back')
  await see('saved by a rollback')
  await button('Keep', tree).click()
  await see('saved by a rollback · kept', tree)
  assert.equal(await sh('ls -d app draft.py'), 'draft.py\n')
  assert.equal(await page.locator('.tree circle').count(), 3)
  assert.equal(await page.locator('.tree path').count(), 5)

  await page.getByLabel('From').selectOption({ label: 'cloned' })
  await page.getByLabel('To', { exact: true }).selectOption({ label: 'first-fix' })
  await page.getByLabel('Under').fill('/home')
  await button('Compare').click()
  await see('added', row('/home/user/app/main.py'))
  await see('removed', row('draft.py'))
  await page.setViewportSize({ width: 1200, height: 880 })
  await inspect('checkpoints')
})

test('a refusal shows as it happens, and one click allows the host', async () => {
  await link('Network').click()
  await see('live', page.getByRole('main'))
  const status = 'curl -so /dev/null -w %{http_code} http://a.test/docs'
  assert.equal(await sh(status), '403')
  await page
    .getByRole('button', { name: /^Allow a\.test/ })
    .first()
    .click()
  await see('Now allowed')
  await page.mouse.move(0, 0)
  assert.equal(await sh(status), '200')
  await sh(`curl -s 'http://b.test/${encodeURI(MARKUP)}'`)
  await see('200 by a.test')
  await row('b.test').first().waitFor()
  await inspect('network')

  // One change comes while the form is open, and one between the console's read and its write.
  const path = `/sandboxes/${id}/network`
  await button('Edit policy').click()
  await dialog.waitFor()
  await api('POST', `${path}/add`, { allow: ['old.test'], deny: ['b.test'] })
  let raced = false
  await page.route(`**${path}`, async (call) => {
    if (call.request().method() === 'PUT' && !raced) raced = await api('POST', `${path}/add`, { deny: ['bad.test'] })
    await call.continue()
  })
  await answer('Save', { Allow: 'other.test' })
  await dialog.waitFor({ state: 'detached' })
  await page.unroute(`**${path}`)
  const { allow, deny } = await api('GET', path)
  assert.deepEqual({ allow, deny }, { allow: ['old.test', 'other.test'], deny: ['b.test', 'bad.test'] })
})

test('charts are drawn, and the list follows its own buttons and other clients', async () => {
  await link('Overview').click()
  await page.getByRole('img', { name: /^Memory: [\d.]+ MiB now/ }).waitFor()
  await inspect('overview')
  await link('Sandboxes').click()
  for (const [verb, state] of [
    ['Pause', 'paused'],
    ['Suspend', 'suspended'],
  ]) {
    await button(verb, row(id)).click()
    await see(state, row(id))
  }
  const [fork] = (await api('GET', `/sandboxes?lineage=${id}&newestFirst=true`)).items
  await api('POST', `/sandboxes/${fork.id}/pause`)
  await see('paused', row(fork.id))
  await page.mouse.move(0, 0)
  await inspect('sandboxes')
  await button('Delete', row(fork.id)).click()
  await answer('Delete')
  await row(fork.id).waitFor({ state: 'detached' })
  await page.getByLabel('State').selectOption('suspended')
  await page.getByRole('row').nth(2).waitFor({ state: 'detached' })
  await button('Resume', row(id)).click()
  await see('No sandbox matches')
  await visit(`/sandboxes/${fork.id}`)
  await see(/no sandbox/, page.getByRole('alert'))
})

test("a build's log is followed, and its template gets a pool", async () => {
  await link('Templates').click()
  await button('Build a template').click()
  const start = `echo '${MARKUP} é'; until test -e /tmp/stop; do sleep 0.2; done; echo stopping >&2; exit 3`
  await answer('Build', {
    Name: 'tools',
    Dockerfile: `FROM base\nRUN printf '\\033[1m%s' '<b>bold</b>' -end\nHEALTHCHECK CMD ["true"]\nCMD ${start}`,
  })
  await see('<b>bold</b>-end', page.getByRole('log'))
  await page.getByText('ready', { exact: true }).waitFor()
  await inspect('build')
  await link('Templates').click()
  await button('Set pool', row('tools:default')).click()
  await answer('Save', { Least: '1', Most: '2' })
  await see('1 warm', row('tools:default'))
  await inspect('templates')
})

test("a start command's output is read, and a sandbox is resized", async () => {
  await visit(`/sandboxes/${id}/logs`)
  await see('has run no start command')
  id = (await api('POST', '/sandboxes', { template: 'tools' })).id
  await visit(`/sandboxes/${id}/logs`)
  await see(`${MARKUP} é`, page.getByRole('log'))
  await sh('touch /tmp/stop')
  const { pid } = await api('GET', `/sandboxes/${id}/start-command`)
  await sh(`while test -e /proc/${pid}; do sleep 0.1; done`)
  await button('Refresh').click()
  await see('stopping', page.getByRole('log'))
  await see('It exited with status 3.')
  await inspect('logs')

  await link('Overview').click()
  await button('Resize').click()
  await answer('Resize', { 'Memory, MiB': '768' })
  await see(/^Allow a reboot: .* need a boot[^-]*$/, dialog)
  await inspect('resize')
  await dialog.getByLabel('Allow a reboot').check()
  const [request] = await Promise.all([
    page.waitForRequest('**/resize'),
    answer('Resize', { 'Memory, MiB': '512', 'Disk, MiB': '20480' }),
  ])
  assert.deepEqual(request.postDataJSON(), { diskMib: 20480, reboot: true })
  await see('512 MiB of memory, 20 GiB of disk')
})

test('secrets and keys are made, and a revoked key signs its tab out', async () => {
  await link('Secrets').click()
  await button('New secret').click()
  await answer('Save', { Name: 'github', Value: 'never-shown', 'Hosts that get it': 'a.test' })
  await see('a.test', row('github'))
  assert.ok(!(await page.content()).includes('never-shown'))

  // The server refuses this private address without connecting to it.
  const oauth = { tokenUrl: 'https://localhost:9/token', clientId: 'id', clientSecret: 'never-shown' }
  await api('PUT', '/secrets/login', { oauth, hosts: ['a.test'] })
  await page.reload()
  await see('OAuth', row('login'))
  await row('login').getByRole('button', { name: 'Renew' }).click()
  await see('failing', row('login'))
  await see('localhost has a private address', row('login'))
  await inspect('secrets')

  await link('Keys').click()
  await button('New key').click()
  await dialog.getByLabel('Scope').selectOption('agent')
  await answer('Make', { Name: MARKUP, 'Hosts that an agent may reach': 'a.test' })
  assert.match(await dialog.getByLabel('Key', { exact: true }).inputValue(), /^e2b_[0-9a-f]{40}$/)
  await page.keyboard.press('Escape')
  await see('a.test', row(MARKUP))
  await button('Edit policy', row(MARKUP)).click()
  await inspect('key-policy')
  await answer('Save', { Allow: 'a.test\na.test:22' })
  await see('a.test:22', row(MARKUP))
  await button('Revoke', row(MARKUP)).click()
  await answer('Revoke')
  await see('revoked', row(MARKUP))
  await inspect('keys')

  const reader = await api('POST', '/keys', { name: 'reader', scope: 'read' })
  await button('Sign out').click()
  await signIn(reader.key)
  await see("needs a key with the scope 'admin'")
  await api('DELETE', `/keys/${reader.id}`)
  await see('The API key was revoked')
})

test('hosts show their capacity, and loading, an outage and the theme show', async () => {
  await signIn(operatorKey)
  // The page may say that it is loading before its request has come this far.
  let cut
  const outage = new Promise((resolve) => (cut = resolve))
  await page.route('**/hosts?*', (request) => outage.then(() => request.abort()))
  await link('Hosts').click()
  await see('Loading…')
  cut()
  await see("The server doesn't answer")
  await inspect('outage')
  await page.unroute('**/hosts?*')
  await page.reload()
  await see(/GiB/, row('ready'))
  await inspect('hosts')
  await page.getByLabel('Theme').selectOption('dark')
  await page.waitForFunction(() => getComputedStyle(document.body).backgroundColor === 'rgb(21, 22, 24)')
})
