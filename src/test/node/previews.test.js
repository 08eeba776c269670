// Vite's development server runs in the sandbox LAB_SANDBOX, which has it in /tmp/app.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, button, dialog, inspect, page, see, signIn, visit } from './browser.js'
import { call, operatorKey } from './lab.js'

const id = process.env.LAB_SANDBOX
const sh = (shell, more) => call(operatorKey, 'POST', `/sandboxes/${id}/exec`, { shell, cwd: '/tmp/app', ...more })
const table = (name) => page.getByRole('region', { name })

const PAGE = '<!doctype html><title>App</title><h1></h1><script type="module" src="/main.js"></script>'
const script = (text) => `document.querySelector("h1").textContent = "${text}"; import.meta.hot.accept()`

test('Open shows a private port, with hot reload, until its link is revoked', async () => {
  await sh(`echo '${PAGE}' >index.html; echo '${script('first')}' >main.js`)
  await sh('node node_modules/vite/bin/vite.js >log 2>&1 &')
  await visit(`/sandboxes/${id}/ports`)
  await signIn(operatorKey)
  await see('5173', table('Listening ports'))

  const [preview] = await Promise.all([page.context().waitForEvent('page'), button('Open').click()])
  preview.setDefaultTimeout(Number(process.env.LAB_PATIENCE))
  await see('first', preview)
  assert.match(preview.url(), new RegExp(`^http://5173-${id}.localhost:\\d+/$`))
  assert.deepEqual(await preview.evaluate(() => [document.cookie, window.opener, window.sessionStorage.length]), [
    '',
    null,
    0,
  ])

  // Vite tells only a page whose WebSocket is open, and a reload would lose the mark.
  await Promise.all([preview.waitForEvent('console', (line) => line.text().includes('connected.')), preview.reload()])
  await see('first', preview)
  await preview.evaluate(() => (window.mark = 'kept'))
  await sh(`echo '${script('second')}' >main.js`)
  await see('second', preview)
  assert.equal(await preview.evaluate(() => window.mark), 'kept')

  await page.bringToFront()
  await see('5173', table('Preview links'))
  await inspect('ports')
  await Promise.all([
    preview.waitForEvent('console', (line) => line.text().includes('connection lost')),
    button('Revoke').click(),
  ])
  await preview.reload()
  await see('This preview link has been revoked', preview)

  await button('Share').click()
  await answer('Make link')
  await preview.goto(await dialog.getByLabel('Link', { exact: true }).inputValue())
  await see('second', preview)
  await button('Close', dialog).click()

  await button('Make public').click()
  await answer('Publish')
  await see('5173', table('Public ports'))
  await button('Make private').click()
  await see('Every port is private')
})
