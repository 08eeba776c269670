// R and Java in the interpreter, through E2B's SDK. InterpreterLanguagesIT builds their template and runs this.
import assert from 'node:assert/strict'
import { after, before, test } from 'node:test'
import { Sandbox, TimeoutError } from '@e2b/code-interpreter'

const PATIENT = { timeoutMs: 600_000, requestTimeoutMs: 600_000 }
const HOSTILE = `'"$(id) \\u0022 \\ €\n`
let sandbox

before(async () => {
  sandbox = await Sandbox.create('r-and-java', { envs: { A: 'sandbox' }, timeoutMs: 1_800_000 })
})

after(() => sandbox.kill())

const LANGUAGES = {
  r: {
    set: 'x <- 6',
    show: 'cat(x * 7)',
    variables: 'cat(Sys.getenv("A"), Sys.getenv("B", "none"))',
    endless: 'Sys.sleep(300)',
    fail: 'stop("on purpose")',
  },
  java: {
    set: 'int x = 6;',
    show: 'System.out.print(x * 7);',
    variables: 'System.out.print(System.getProperty("A") + " " + System.getProperty("B", "none"));',
    endless: 'Thread.sleep(300_000);',
    fail: 'throw new IllegalStateException("on purpose");',
  },
}

for (const [language, code] of Object.entries(LANGUAGES)) {
  test(`${language} keeps variables, takes a cell's environment, and outlives an error and an interrupt`, async () => {
    const run = (text, options) => sandbox.runCode(text, { language, ...PATIENT, ...options })
    const printed = async (...cell) => (await run(...cell)).logs.stdout.join('')
    assert.equal((await run(code.set)).error, undefined)
    assert.equal(await printed(code.variables, { envs: { B: HOSTILE } }), `sandbox ${HOSTILE}`)
    assert.equal(await printed(code.variables), 'sandbox none')
    assert.match((await run(code.fail)).error.value, /on purpose/)
    await assert.rejects(run(code.endless, { timeoutMs: 10_000 }), TimeoutError)
    assert.equal(await printed(code.show, { timeoutMs: 100_000 }), '42')
  })
}

test("Debian's Java, installed after the sandbox's CAs, has them in its store", async () => {
  const list = 'env -u JAVA_TOOL_OPTIONS keytool -list -rfc -cacerts -storepass changeit | tr -d "\\r\\n"'
  const authority = (await sandbox.files.read('/usr/local/share/ca-certificates/firepit.crt')).replaceAll('\n', '')
  assert.ok((await sandbox.commands.run(list, PATIENT)).stdout.includes(authority))
})
