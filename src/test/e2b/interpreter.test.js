// E2B's code interpreter SDK, unmodified, with only the variables that `firepit e2b env` prints. InterpreterIT runs it.
import assert from 'node:assert/strict'
import { after, before, test } from 'node:test'
import { NotFoundError, Sandbox, TimeoutError } from '@e2b/code-interpreter'

const made = []
let shared

async function create(...options) {
  made.push(await Sandbox.create(...options))
  return made.at(-1)
}

async function run(code, options, sandbox = shared) {
  const execution = await sandbox.runCode(code, options)
  assert.equal(execution.error, undefined)
  return execution
}

const value = async (...cell) => (await run(...cell)).text
const printed = async (...cell) => (await run(...cell)).logs.stdout.join('')

// Resolves once the cell has printed, with the promise of its end.
const begin = (code, options, sandbox = shared) =>
  new Promise((resolve, reject) => {
    const ended = sandbox.runCode(code, { ...options, onStdout: () => resolve({ ended }) })
    ended.then(() => reject(new Error('it printed nothing')), reject)
  })

async function timed(t, what, step) {
  const start = Date.now()
  const result = await step()
  t.diagnostic(`${what}: ${Date.now() - start} ms`)
  return result
}

before(async () => {
  shared = await create({ envs: { A: 'sandbox', B: 'sandbox' }, timeoutMs: 1_800_000, requestTimeoutMs: 300_000 })
})

after(() => Promise.all(made.map((sandbox) => sandbox.kill())))

test('a new sandbox has a warm kernel, with no cell run and no name of ours in it', async (t) => {
  const sandbox = await timed(t, 'create', () => create())
  const code = 'import sys; [name in sys.modules for name in ("numpy", "pandas", "matplotlib.pyplot")]'
  const first = await timed(t, 'first cell', () => run(code, {}, sandbox))
  assert.deepEqual([first.executionCount, first.results[0].json], [1, [true, true, true]])
  assert.equal(await printed('names = %who_ls\nprint(*names)', {}, sandbox), 'sys\n')
  assert.deepEqual(await sandbox.commands.list(), [])
  await sandbox.kill()
})

test('cells share their variables, and keep their streams and results apart', async () => {
  const first = await run('import sys; x = 20; print("out"); print("err", file=sys.stderr)')
  assert.deepEqual([first.logs, first.results], [{ stdout: ['out\n'], stderr: ['err\n'] }, []])
  const second = await run('display("shown"); x + 22')
  assert.deepEqual(second.results.map((result) => [result.text, result.isMainResult]), [['shown', false], ['42', true]])
  assert.equal(second.executionCount, first.executionCount + 1)
  await shared.files.write('note', 'from a file')
  assert.match(await printed('!cat note'), /^from a file/)
  const writable = 'import numpy, os; print(os.access(os.path.dirname(numpy.__path__[0]), os.W_OK))'
  assert.equal((await shared.commands.run(`python3 -c '${writable}'`)).stdout, 'True\n')
})

test('a table comes as HTML and as data, and a plot as a PNG', async (t) => {
  const [table] = (await run('import pandas; pandas.DataFrame({"a": [1, 2], "b": ["€", None]})')).results
  assert.match(table.html, /<table[^]*<td>€<\/td>/)
  assert.deepEqual(table.data, { a: [1, 2], b: ['€', null] })
  const code = 'import matplotlib.pyplot as plt, numpy; plt.plot(numpy.sin(numpy.arange(9))); plt.show()'
  const [plot] = (await timed(t, 'plot', () => run(code))).results
  assert.equal(Buffer.from(plot.png, 'base64').toString('latin1', 1, 4), 'PNG')
  assert.equal(await value('float(numpy.linalg.det(numpy.eye(40) * 2 @ numpy.eye(40)).round()) == 2 ** 40'), 'True')
})

test('a figure comes as chart data too, and a gap in it as null', async () => {
  const plot = 'import matplotlib.pyplot as plt; plt.title("€"); '
  const [bars] = (await run(plot + 'plt.bar(["a", "b"], [1, 2]); plt.savefig("bars.png"); plt.show()')).results
  assert.deepEqual([bars.chart.type, bars.chart.title], ['bar', '€'])
  assert.deepEqual(bars.chart.elements.map(({ label, value }) => [label, value]), [['a', 1], ['b', 2]])
  const [line] = (await run(plot + 'plt.plot([1, 2, 3], [4, float("nan"), 6]); plt.show()')).results
  assert.deepEqual(line.chart.elements[0].points, [[1, 4], [2, null], [3, 6]])
  const box = 'plt.boxplot([[1, 2, 3], [2, 4, 8]], labels=["a", "b"], patch_artist=True); plt.show()'
  const [boxes] = (await run(plot + box)).results
  assert.deepEqual(boxes.chart.elements.map(({ label, median }) => [label, median]), [['a', 2], ['b', 4]])
})

test('an image that PIL saves to a path is a result, and one that it saves to memory is not', async () => {
  const code = 'import io, PIL.Image; i = PIL.Image.new("RGB", (3, 2)); i.save("i.png"); i.save(io.BytesIO(), "PNG")'
  const { results } = await run(code)
  assert.deepEqual(results.map(({ png }) => Buffer.from(png, 'base64').readUInt32BE(16)), [3])
})

test('TypeScript runs with types, enums and imports', async () => {
  const ts = { language: 'ts' }
  await run('import { join } from "path"; interface P { n: number }; const p: P = { n: 6 }', ts)
  assert.equal(await value('enum E { A = 7 }; join("a", `${(await Promise.resolve<number>(p.n)) * E.A}`)', ts), 'a/42')
  assert.equal((await shared.runCode('const q: = 1', ts)).error.name, 'SyntaxError')
})

test("a context works in a folder that isn't the user's, and its cells can be interrupted", async () => {
  const context = await shared.createCodeContext({ cwd: '/root', language: 'bash' })
  assert.equal(await printed('echo $A >note; cat /root/note; whoami', { context }), 'sandbox\nuser\n')
  await assert.rejects(shared.runCode('sleep 300', { context, timeoutMs: 1000 }), TimeoutError)
  assert.equal(await printed('pwd', { context, timeoutMs: 20_000 }), '/root\n')
  await shared.removeCodeContext(context)
})

test('an error has its name, value and a plain traceback, and the kernel lives on', async () => {
  const { error } = await shared.runCode('def divide(n):\n    return 1 / n\nkept = 7\ndivide(0)')
  assert.deepEqual([error.name, error.value], ['ZeroDivisionError', 'division by zero'])
  assert.match(error.traceback, /divide\(0\)[^]*return 1 \/ n/)
  assert.ok(!error.traceback.includes('\x1b'))
  assert.equal((await shared.runCode('1 +')).error.name, 'SyntaxError')
  assert.equal((await shared.runCode('input()')).error.name, 'StdinNotImplementedError')
  assert.equal(await value('kept'), '7')
})

test('a megabyte of CJK comes out whole', async () => {
  assert.ok((await printed('print("漢字😀" * 100_000, end="")')) === '漢字😀'.repeat(100_000))
})

test('each of 200 cells ends with its own output', async (t) => {
  const times = []
  for (let n = 0; n < 200; n++) {
    const length = n % 20 ? 1 : 500_000
    const start = Date.now()
    const execution = await run(`print(${n}); "${n % 10}" * ${length}`)
    times.push(Date.now() - start)
    assert.equal(execution.logs.stdout.join(''), `${n}\n`)
    assert.ok(execution.text === String(n % 10).repeat(length))
  }
  t.diagnostic(`median cell: ${times.sort((a, b) => a - b)[100]} ms`)
})

test('cells that are sent at once take turns', async () => {
  const numbers = ['0', '1', '2', '3', '4', '5']
  assert.deepEqual(await Promise.all(numbers.map((n) => value(`import time; time.sleep(0.1); ${n}`))), numbers)
})

test('a result that is too large is left out, with a word', async () => {
  const execution = await run('display({"text/html": "x" * (16 << 20), "text/plain": "small"}, raw=True)')
  assert.deepEqual([execution.results[0].text, execution.results[0].html], ['small', undefined])
  assert.match(execution.logs.stderr.join(''), /over 15 MiB, so its text\/html is left out/)
})

const LANGUAGES = {
  python: {
    set: 'x = 1',
    show: 'print(x)',
    variables: 'import os; print(os.environ["A"], os.environ["B"], os.getenv("C", "none"), sep="|")',
    endless: ['import time; time.sleep(300)', 'while True: pass'],
  },
  bash: {
    set: 'x=1',
    show: 'echo $x',
    variables: 'echo "$A|$B|${C-none}"',
    endless: ['sleep 300', 'while :; do :; done'],
  },
  javascript: {
    set: 'let x = await Promise.resolve(1)',
    show: 'console.log(x)',
    variables: 'console.log([process.env.A, process.env.B, process.env.C ?? "none"].join("|"))',
    endless: ['while (true) {}', 'await new Promise(() => {})'],
  },
}

for (const [language, code] of Object.entries(LANGUAGES)) {
  test(`${language}: an abandoned cell is interrupted, and the variables stay`, async (t) => {
    await timed(t, `first ${language} cell`, () => run(code.set, { language }))
    for (const endless of code.endless) {
      await assert.rejects(shared.runCode(endless, { language, timeoutMs: 1000 }), TimeoutError)
      assert.equal(await printed(code.show, { language, timeoutMs: 10_000 }), '1\n')
    }
  })

  test(`${language}: a cell's variables go over the sandbox's, as plain text, and then lapse`, async () => {
    const envs = { B: `'"$(id) \`id\` !! \\ €`, C: '' }
    assert.equal(await printed(code.variables, { language, envs }), `sandbox|${envs.B}|\n`)
    assert.equal(await printed(code.variables, { language }), 'sandbox|sandbox|none\n')
  })
}

test('bash keeps its streams apart and exact, and reports a status', async () => {
  const bash = (code) => shared.runCode(code, { language: 'bash' })
  const { logs, error } = await bash(String.raw`printf '\342\202'; sleep 0.2; printf '\254'; echo b >&2; (exit 3)`)
  assert.deepEqual([logs, error.value], [{ stdout: ['€'], stderr: ['b\n'] }, '3'])
  assert.equal(await printed('cat\nfor n in 1 2; do\n\techo "$n!"\ndone', { language: 'bash' }), '1!\n2!\n')
  assert.match((await bash('echo "open')).logs.stderr.join(''), /unexpected EOF/)
  const ended = await bash('set -e; echo before; (exit 4); echo after')
  assert.deepEqual([ended.logs.stdout, ended.error.value], [['before\n'], 'the kernel ended with status 4'])
  assert.equal((await printed('seq 100000', { language: 'bash' })).length, 588_895)
})

test('JavaScript imports, declares names again, and outlives its errors', async () => {
  const js = { language: 'js' }
  await shared.files.write('own.mjs', 'export default 6; export const seven = 7')
  const imports = 'import six, { seven as n } from "./own.mjs"\nimport * as path from "path"\n'
  assert.equal(await value(imports + 'path.join("a", `${six * n}`)', js), 'a/42')
  const again = 'const n = (await import("./own.mjs")).seven + require("os").EOL.length; ({ n })'
  assert.equal(await value(again, js), '{ n: 8 }')
  const { error } = await shared.runCode('function far() { throw new RangeError("far") }\nfar()', js)
  assert.deepEqual([error.name, error.value], ['RangeError', 'far'])
  assert.match(error.traceback, /at far \(cell:1:/)
  assert.equal((await shared.runCode('1 +', js)).error.name, 'SyntaxError')
  const stray = await run('Promise.reject(new Error("stray")); n', js)
  assert.equal(stray.text, '8')
  assert.match(stray.logs.stderr.join(''), /Uncaught Error: stray/)
  assert.equal((await printed('console.log("漢".repeat(300_000))', js)).length, 300_001)
})

test('contexts are created, listed, restarted and removed', async (t) => {
  await run('here = "default"')
  const context = await timed(t, 'new context', () => shared.createCodeContext({ cwd: '/tmp' }))
  assert.deepEqual(context, { id: context.id, language: 'python', cwd: '/tmp' })
  assert.deepEqual((await shared.listCodeContexts()).at(-1), context)
  assert.equal((await shared.runCode('here', { context })).error.name, 'NameError')
  assert.equal(await value('import os; here = os.getcwd(); here', { context }), '/tmp')

  const deaf = 'import signal, time; signal.signal(2, signal.SIG_IGN); print(flush=True); time.sleep(300)'
  const { ended } = await begin(deaf, { context })
  assert.equal(await value('here'), 'default')
  await shared.restartCodeContext(context)
  assert.equal((await ended).error.name, 'DeadKernelError')
  assert.equal((await shared.runCode('here', { context })).error.name, 'NameError')

  await shared.removeCodeContext(context)
  assert.ok(!(await shared.listCodeContexts()).some(({ id }) => id === context.id))
  await assert.rejects(shared.runCode('1', { context }), NotFoundError)
  await assert.rejects(shared.restartCodeContext(context), NotFoundError)
  await assert.rejects(shared.removeCodeContext(context), NotFoundError)
})

test('a bad request is refused with its cause', async () => {
  await assert.rejects(shared.runCode('1', { language: 'cobol' }), /400 language: 'cobol' isn't supported/)
  await assert.rejects(shared.createCodeContext({ cwd: '/nosuch' }), /400 cwd: '\/nosuch' isn't a folder/)
  await assert.rejects(shared.runCode('1', { envs: { 'A=B': '' } }), /400 env: /)
})

test('only the access token runs code, and no call goes without a token', async () => {
  const holder = (tokens) => new Sandbox({ sandboxId: shared.sandboxId, envdVersion: '0.6.4', ...tokens })
  await assert.rejects(holder({}).listCodeContexts(), /401/)
  await assert.rejects(holder({ envdAccessToken: shared.trafficAccessToken }).runCode('1'), /401/)
  const visitor = holder({ trafficAccessToken: shared.trafficAccessToken })
  await assert.rejects(visitor.runCode('1'), /401/)
  assert.deepEqual(await visitor.listCodeContexts(), await shared.listCodeContexts())
})

test('forks and snapshots copy the variables, and no two sandboxes draw the same random numbers', async (t) => {
  const draw = (sandbox) => printed('import random, numpy; print(random.random(), numpy.random.rand())', {}, sandbox)
  const fresh = [await create(), await create(), await create()]
  const [parent] = fresh
  const drawn = await Promise.all(fresh.map(draw))
  await run('items = [1]', {}, parent)
  await run('const early = Math.random()', { language: 'js' }, parent)
  const waiting = 'import os, time; print(flush=True)\nwhile not os.path.exists("go"): time.sleep(0.2)\n"went"'
  const { ended } = await begin(waiting, {}, parent)
  const children = await timed(t, 'fork of two', () => parent.fork({ count: 2 }))
  made.push(...children)
  await parent.files.write('go', '')
  assert.equal((await ended).text, 'went')
  const family = [parent, ...children, await create((await parent.createSnapshot()).snapshotId)]
  for (const [n, sandbox] of family.entries()) {
    assert.equal(await value(`items.append(${n}); items`, {}, sandbox), `[1, ${n}]`)
    assert.equal(await value('import os; os.environ["E2B_SANDBOX_ID"]', {}, sandbox), sandbox.sandboxId)
    drawn.push(await draw(sandbox), await value('early + Math.random()', { language: 'js' }, sandbox))
  }
  const numbers = drawn.flatMap((line) => line.trim().split(' '))
  assert.equal(new Set(numbers).size, 3 * 2 + 4 * 3)
  await run('random.seed(1)', {}, parent)
  assert.equal(await value('random.random()', {}, parent), '0.13436424411240122')
  await Promise.all([...fresh, ...family].map((sandbox) => sandbox.kill()))
})

test('sandboxes and forks share no output of OpenSSL or of the generators of Python, Node.js and bash', async () => {
  const cells = {
    python: `import multiprocessing, secrets, ssl, tempfile, uuid
print(ssl.RAND_bytes(16).hex(), secrets.token_hex(), uuid.uuid4(), tempfile.mktemp())`,
    js: `console.log(require('crypto').randomBytes(16).toString('hex'), require('crypto').randomUUID(),
  String(require('crypto').randomInt(2 ** 47)), String(Math.random()))`,
    bash: 'echo $RANDOM-$RANDOM-$RANDOM $SRANDOM-$SRANDOM',
  }
  const drawn = []
  const draw = async (sandbox, language, code = cells[language]) =>
    drawn.push(...(await printed(code, { language }, sandbox)).trim().split(' '))
  const drawAll = async (sandbox) => {
    for (const language of Object.keys(cells)) await draw(sandbox, language)
  }
  const [parent, other] = [await create(), await create()]
  await drawAll(parent)
  await draw(other, 'python')
  const children = await parent.fork({ count: 2 })
  made.push(...children)
  for (const sandbox of [parent, ...children]) await drawAll(sandbox)
  const all = [parent, other, ...children]
  for (const sandbox of all) await draw(sandbox, 'python', 'print(multiprocessing.current_process().authkey.hex())')
  assert.equal(drawn.length, 4 * 10 + 4 + 4)
  assert.deepEqual(drawn, [...new Set(drawn)])
  await Promise.all(all.map((sandbox) => sandbox.kill()))
})

test('a pause keeps the variables, and the interpreter comes back from the disk alone too', async (t) => {
  const sandbox = await create()
  await run('x = 1', {}, sandbox)
  await sandbox.pause()
  await assert.rejects(sandbox.runCode('x'), TimeoutError)
  await sandbox.connect()
  assert.equal(await value('x', {}, sandbox), '1')
  await sandbox.pause({ keepMemory: false })
  await sandbox.connect()
  assert.equal((await timed(t, 'first cell after a boot', () => sandbox.runCode('x'))).error.name, 'NameError')
  const { ended } = await begin('import time; print(flush=True); time.sleep(300)', {}, sandbox)
  await Promise.all([assert.rejects(ended, /killed while the request was in progress/), sandbox.kill()])
})

test('a kernel that dies says so, and the next cell gets a new one', async () => {
  const { error } = await shared.runCode('import os; os._exit(3)')
  assert.deepEqual([error.name, error.value], ['DeadKernelError', 'the kernel ended with status 3'])
  assert.equal(await value('import os; os.environ["A"]'), 'sandbox')
})

test('a cell that takes all memory loses its kernel and no more', async () => {
  const code = 'hoard = []\nwhile True: hoard.append(b"x" * (32 << 20))'
  const { error } = await shared.runCode(code, { timeoutMs: 180_000 })
  assert.match(error.value, /memory ran out/)
  assert.equal(await value('6 * 7'), '42')
})

test('a service that is killed says so, and the next cell starts it again', async () => {
  const bash = { language: 'bash' }
  assert.equal((await shared.runCode('kill -KILL $PPID; sleep 300', bash)).error.name, 'InterpreterError')
  assert.equal(await printed('echo $A', bash), 'sandbox\n')
})

test("in a sandbox of another template, the interpreter's port is the user's", async () => {
  const sandbox = await create('base')
  await assert.rejects(sandbox.runCode('1'), /port is not open/)
  await sandbox.files.write('contexts', '["mine"]')
  await sandbox.commands.run('python3 -m http.server 49999 & until curl -s localhost:49999; do sleep 0.2; done')
  assert.deepEqual(await sandbox.listCodeContexts(), ['mine'])
})
