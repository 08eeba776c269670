import assert from 'node:assert/strict'
import { after, before, test } from 'node:test'
import { button, inspect, link, page, see, signIn, visit } from './browser.js'
import { call, operatorKey } from './lab.js'

const MARKUP = '<img src=x onerror=alert(1)>'
const api = (...request) => call(operatorKey, ...request)
let id, checkpoint

async function sh(script) {
  const result = await api('POST', `/sandboxes/${id}/exec`, { argv: ['bash', '-ec', script] })
  assert.equal(result.exitCode, 0, result.stderr)
}

before(async () => {
  id = (await api('POST', '/sandboxes', { policy: { wakeOnRequest: true } })).id
  await sh('mkdir app; cd app; seq 20 >numbers; echo "*.log" >.gitignore; touch run')
  checkpoint = (await api('POST', `/sandboxes/${id}/checkpoints`, { kind: 'disk' })).id
  await sh(`cd app; sed -i 's/^10$/ten\\neleven/' numbers; chmod +x run; echo x >a.log; printf '\\0' >data
    printf '%s\\033[2J\\ndiff --git a/x b/x' '${MARKUP}' >'é ${MARKUP}'`)
  await api('POST', `/sandboxes/${id}/suspend`)
  await visit(`/sandboxes/${id}/checkpoints`)
  await signIn(operatorKey)
})

after(async () => {
  await api('DELETE', `/sandboxes/${id}`)
  await api('DELETE', `/checkpoints/${checkpoint}`)
})

test("a diff is shown side by side, and a guest's names and lines stay text", async () => {
  await page.getByLabel('Under').fill('/home/user/app')
  await button('Compare').click()
  await page.getByLabel('Leave out what git ignores').check()
  await button('Side by side').click()
  const rows = async (name) => {
    const table = page.getByRole('table', { name: `Changes to ${name}`, exact: true })
    await table.waitFor()
    return table
      .locator('tbody tr')
      .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)))
  }
  assert.deepEqual((await rows('numbers')).slice(3, 7), [
    ['9', '9', '9', '9'],
    ['10', '10', '10', 'ten'],
    ['', '', '11', 'eleven'],
    ['11', '11', '12', '11'],
  ])
  assert.deepEqual(await rows(`é ${MARKUP}`), [
    ['', '', '1', `${MARKUP}\\u001b[2J`],
    ['', '', '2', 'diff --git a/x b/xno line feed at the end'],
  ])
  assert.deepEqual(await page.locator('.side-by-side summary').allTextContents(), [
    'added data binary, or too long to show',
    'changed numbers ',
    'changed run now executable',
    `added é ${MARKUP} `,
  ])
  await page.setViewportSize({ width: 1200, height: 1400 })
  await inspect('side-by-side')
})

test('the files of a suspended sandbox are read without waking it', async () => {
  await link('Files').click()
  await button('Read without waking').click()
  await button('app/').click()
  await button('numbers').waitFor()
  await inspect('disk')
  await button('numbers').click()
  await see('eleven')
  assert.equal((await api('GET', `/sandboxes/${id}`)).state, 'suspended')
})
