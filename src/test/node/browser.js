// Debian's Chromium, on the console of the server under test.
import assert from 'node:assert/strict'
import { after } from 'node:test'
import axe from 'axe-core'
import { chromium } from 'playwright-core'
import { url } from './lab.js'

// It would call its maker's servers, which the lab's internet would answer.
const args = [`--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE ${new URL(url).hostname}`]
const browser = await chromium.launch({ executablePath: '/usr/bin/chromium', args })
// Over HTTPS, it is the tests' own calls that verify the certificate.
const options = { viewport: { width: 1200, height: 720 }, locale: 'en-GB', ignoreHTTPSErrors: true }
export const page = await browser.newPage(options)
page.setDefaultTimeout(Number(process.env.LAB_PATIENCE ?? 60_000))
after(() => browser.close())

const faults = []
page.on('pageerror', (error) => faults.push(error.stack))
page.on('dialog', (dialog) => faults.push(`a script ran: ${dialog.message()}`) && dialog.dismiss())
page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()))
page.on('request', (request) => {
  if (!/^\/(console|api\/v1\/)/.test(request.url().replace(url, ''))) faults.push(`a call to ${request.url()}`)
})

export const button = (name, within = page) => within.getByRole('button', { name, exact: true })
/** If a section and a sandbox's tab have the same name, it is the tab. */
export const link = (name) => page.getByRole('link', { name, exact: true }).last()
export const row = (hasText) => page.getByRole('row').filter({ hasText })
export const see = (text, within = page) => within.getByText(text).first().waitFor()
export const dialog = page.getByRole('dialog')
export const notice = page.getByRole('complementary', { name: 'Notice' })

export async function visit(path) {
  await page.goto(`${url}/console#${path}`)
}

export async function signIn(key) {
  await page.getByLabel('API key').fill(key)
  await page.keyboard.press('Enter')
}

/** Fills the open dialog's fields by their labels, and submits it. */
export async function answer(verb, fields = {}) {
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value)
  await button(verb, dialog).click()
}

/** Holds back the page's next call that matches. `release` lets it go on, or hands it to its own function. */
export async function holdCalls(pattern) {
  let release, arrive
  const released = new Promise((resolve) => (release = resolve))
  const arrived = new Promise((resolve) => (arrive = resolve))
  const hold = async (call) => {
    arrive()
    await (
      await released
    )(call)
  }
  await page.route(pattern, hold, { times: 1 })
  return { arrived, release: (handle = (call) => call.continue()) => release(handle) }
}

export async function uploadFiles(contents) {
  const files = Object.entries(contents).map(([name, text]) => ({
    name,
    mimeType: 'text/plain',
    buffer: Buffer.from(text),
  }))
  await page.locator('input[type=file]').setInputFiles(files)
}

/** Saves the page in both themes, and fails on any fault so far and on what hinders access. */
export async function inspect(name) {
  await page.evaluate(axe.source)
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme })
    await page.screenshot({ path: `screenshots/${name}-${colorScheme}.png`, caret: 'initial' })
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }))
    faults.push(
      ...violations.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    )
  }
  assert.deepEqual(faults.splice(0), [])
}
