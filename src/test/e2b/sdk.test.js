// E2B's JavaScript SDK, unmodified, with only the variables that `firepit e2b env` prints. E2bClientsIT runs it.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { after, before, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import * as e2b from 'e2b'

const { Sandbox, Secret, ALL_TRAFFIC } = e2b
const made = []
let shared

async function create(...options) {
  made.push(await Sandbox.create(...options))
  return made.at(-1)
}

async function until(check) {
  for (let tries = 0; !(await check()); tries++) {
    assert.ok(tries < 300, `never came true: ${check}`)
    await sleep(200)
  }
}

const out = async (sandbox, command, options) => (await sandbox.commands.run(command, options)).stdout
const isPaused = async (sandbox) => (await sandbox.getInfo()).state === 'paused'
const isAlive = async (sandbox, pattern) => (await out(sandbox, `pgrep -xf '${pattern}' | wc -l`)) !== '0\n'
// Unlike a bare C library, curl resolves every name under localhost.
const curl = (...words) => execFileSync('curl', ['-s', '-w', ' %{http_code}', ...words], { encoding: 'utf8' })

before(async () => {
  shared = await create({ envs: { A: 'sandbox', B: 'sandbox' }, timeoutMs: 1_800_000 })
})

after(() => Promise.all(made.map((sandbox) => sandbox.kill())))

test('a command has its own streams, status, user, folder and variables', async () => {
  const options = { user: 'root', cwd: '/tmp', envs: { B: 'command' } }
  await assert.rejects(shared.commands.run('echo $A $B $USER $PWD $E2B_SANDBOX_ID; echo b >&2; exit 3', options), {
    name: 'CommandExitError',
    exitCode: 3,
    stdout: `sandbox command root /tmp ${shared.sandboxId}\n`,
    stderr: 'b\n',
  })
  await assert.rejects(shared.commands.run('true', { user: 'nosuch' }), e2b.AuthenticationError)
  await assert.rejects(shared.commands.run('true', { cwd: '/nosuch' }), e2b.InvalidArgumentError)
})

test('characters that are split between writes come out whole', async () => {
  const split = String.raw`for byte in '\342' '\202' '\254'; do printf $byte; sleep 0.1; done`
  assert.equal(await out(shared, split), '€')
  assert.equal(await out(shared, `python3 -c "print('漢字' * 170000, end='')"`), '漢字'.repeat(170000))
})

test('a kill or a timeout ends the whole tree, but a finished command leaves its daemon', async () => {
  const tree = await shared.commands.run('sleep 301 & sleep 302 & wait', { background: true, envs: { K: 'v' } })
  await until(() => isAlive(shared, 'sleep 302'))
  assert.deepEqual((await shared.commands.list()).find(({ pid }) => pid === tree.pid).envs, { K: 'v' })
  assert.equal(await tree.kill(), true)
  await assert.rejects(tree.wait(), { exitCode: -1 })
  assert.equal(await tree.kill(), false)

  assert.equal(await out(shared, 'sleep 303 & echo hi', { timeoutMs: 4000 }), 'hi\n')
  await assert.rejects(shared.commands.run('sleep 304 & wait', { timeoutMs: 4500 }), e2b.TimeoutError)
  await until(async () => !(await isAlive(shared, 'sleep 30[124]')))
  assert.ok(await isAlive(shared, 'sleep 303'))
})

test('input and terminals work, also after attaching again', async () => {
  const cat = await shared.commands.run('cat', { background: true, stdin: true })
  await cat.disconnect()
  const again = await shared.commands.connect(cat.pid)
  await shared.commands.sendStdin(cat.pid, 'typed')
  await shared.commands.closeStdin(cat.pid)
  assert.equal((await again.wait()).stdout, 'typed')
  await assert.rejects(shared.commands.connect(999999), e2b.NotFoundError)

  let screen = ''
  const terminal = await shared.pty.create({ cols: 80, rows: 24, onData: (data) => (screen += Buffer.from(data)) })
  await shared.pty.resize(terminal.pid, { cols: 101, rows: 33 })
  await shared.pty.sendInput(terminal.pid, Buffer.from('stty size; exit\n'))
  await terminal.wait()
  assert.match(screen, /33 101/)
})

test('every byte value and an empty file survive each way of writing and reading', async () => {
  for (const bytes of [Buffer.from([...Array(256).keys()]), Buffer.alloc(0)]) {
    for (const options of [{}, { gzip: true }, { useOctetStream: true }]) {
      await shared.files.write('bytes', new Blob([bytes]), options)
      for (const format of ['bytes', 'blob', 'stream']) {
        const read = await shared.files.read('bytes', { format, gzip: options.gzip })
        assert.deepEqual(Buffer.from(await new Response(read).arrayBuffer()), bytes)
      }
    }
  }
})

test('files keep odd names and metadata, and errors map to their classes', async () => {
  const names = ['odd/a "b" é;c+d.txt', 'odd/deep/x']
  const written = await shared.files.write(names.map((path) => ({ path, data: path })), { metadata: { by: 'me' } })
  assert.deepEqual(written.map(({ path }) => path), names.map((name) => `/home/user/${name}`))
  assert.equal(await shared.files.read(`~/${names[0]}`), names[0])
  await out(shared, 'ln -s deep odd/link')
  const listed = await shared.files.list('odd', { depth: 2 })
  assert.deepEqual(listed.map(({ type }) => type), ['file', 'dir', 'file', 'dir'])
  assert.deepEqual([listed[2].metadata, listed[3].symlinkTarget], [{ by: 'me' }, '/home/user/odd/deep'])
  assert.equal(await shared.files.makeDir('odd'), false)
  await assert.rejects(shared.files.read('odd'), e2b.InvalidArgumentError)
  await shared.files.remove('odd')
  await assert.rejects(shared.files.read(names[0]), e2b.FileNotFoundError)
  await assert.rejects(shared.files.rename('odd', 'even'), e2b.FileNotFoundError)

  await out(shared, 'mkdir small && sudo mount -t tmpfs -o size=64k,mode=777 tmpfs small')
  await assert.rejects(shared.files.write('small/big', 'x'.repeat(300_000)), e2b.NotEnoughSpaceError)
  assert.deepEqual(await shared.files.list('small'), [])
})

test('files go anywhere, and belong to the user', async () => {
  await shared.files.write('/srv/new/file', 'x')
  assert.equal(await out(shared, 'stat -c %U /srv/new /srv/new/file'), 'user\nuser\n')
  assert.match(await shared.files.read('/etc/shadow'), /^root:/)
  await shared.files.remove('/srv/new')
})

test('a watch sees an upload', async () => {
  const seen = []
  await shared.files.makeDir('watched')
  const watch = await shared.files.watchDir('watched', (event) => seen.push(`${event.type} ${event.entry.size}`), {
    includeEntry: true,
  })
  await shared.files.write('watched/new', 'four')
  await until(() => seen.length >= 3)
  await watch.stop()
  assert.deepEqual(seen, ['create 4', 'chmod 4', 'write 4'])
})

test('a kill fails a download and a command that are under way', async () => {
  const sandbox = await create()
  await out(sandbox, 'truncate -s 2G large')
  const command = await sandbox.commands.run('sleep 307', { background: true })
  const download = (await sandbox.files.read('large', { format: 'stream' })).getReader()
  await download.read()
  await sandbox.kill()
  await assert.rejects(async () => {
    while (!(await download.read()).done);
  })
  await assert.rejects(command.wait(), { name: 'TimeoutError', message: /sandbox was killed or reached its end of life/ })
})

test('a signed URL does only what was signed, until it expires', async () => {
  const body = new FormData()
  body.append('file', 'signed')
  assert.equal((await fetch(await shared.uploadUrl('signed'), { method: 'POST', body })).status, 200)
  const url = await shared.downloadUrl('signed', { useSignatureExpiration: 600 })
  assert.equal(await (await fetch(url)).text(), 'signed')
  assert.equal((await fetch(url.replace('path=signed', 'path=.profile'))).status, 401)
  assert.equal((await fetch(url, { method: 'POST', body })).status, 401)
  const expired = await fetch(await shared.downloadUrl('signed', { useSignatureExpiration: -10 }))
  assert.deepEqual(await expired.json(), { code: 401, message: 'signature is already expired' })
})

test('the git helpers work', async () => {
  await shared.git.init('repo')
  await shared.files.write('repo/file', 'x')
  await shared.git.add('repo')
  await shared.git.commit('repo', 'first', { authorName: 'lab', authorEmail: 'lab@a.test' })
  assert.equal((await shared.git.status('repo')).isClean, true)
})

test('connect never shortens the deadline, and metrics are real', async () => {
  const { endAt } = await shared.getInfo()
  await Sandbox.connect(shared.sandboxId)
  assert.deepEqual((await shared.getInfo()).endAt, endAt)
  const first = (await shared.getMetrics()).at(-1)
  await out(shared, 'head -c 20M /dev/zero >large; sleep 1')
  const last = (await shared.getMetrics()).at(-1)
  assert.ok(last.diskUsed - first.diskUsed >= 20 << 20 && last.cpuUsedPct > 0 && last.memUsed < last.memTotal)
})

test('a pause keeps processes and tokens, and lists filter and page', async () => {
  const metadata = { 'a b': 'c&d=%' }
  const [older, newer] = [await create({ metadata }), await create({ metadata })]
  await older.commands.run('sleep 305', { background: true })
  for (let round = 0; round < 3; round++) {
    assert.deepEqual([await older.pause(), await older.pause(), await older.isRunning()], [true, false, false])
    await older.connect()
    assert.ok(await isAlive(older, 'sleep 305'))
  }
  await older.pause()
  const ids = async (pages) => (await pages.nextItems()).map(({ sandboxId }) => sandboxId)
  const pages = Sandbox.list({ query: { metadata }, limit: 1 })
  assert.deepEqual([await ids(pages), await ids(pages), pages.hasNext], [[newer.sandboxId], [older.sandboxId], false])
  assert.deepEqual(await ids(Sandbox.list({ query: { metadata, state: ['paused'] } })), [older.sandboxId])
  await newer.setTimeout(1000)
  await until(async () => (await ids(Sandbox.list({ query: { metadata } }))).length === 1)
  await assert.rejects(newer.connect(), e2b.SandboxNotFoundError)
  assert.equal(await newer.kill(), false)
})

test('an auto-pause keeps unsynced writes, and a request to a port wakes it', async () => {
  const sandbox = await create({ lifecycle: { onTimeout: 'pause', autoResume: true } })
  const server = await sandbox.commands.run('python3 -m http.server 8000', { background: true, timeoutMs: 0 })
  const url = `https://${sandbox.getHost(8000)}/late`
  await sandbox.files.write('late', 'kept')
  await until(() => curl(url) === 'kept 200')
  await sandbox.setTimeout(1000)
  // The client meets its broken stream with a health probe, which must not wake the sandbox.
  await assert.rejects(server.wait(), e2b.TimeoutError)
  assert.ok(await isPaused(sandbox))
  assert.equal(curl(url), 'kept 200')
  assert.ok((await sandbox.getInfo()).endAt - Date.now() < 301_000)
})

test('a pause without memory keeps files, and boots afresh', async () => {
  const sandbox = await create({ lifecycle: { onTimeout: { action: 'pause', keepMemory: false } } })
  const boot = await out(sandbox, 'sleep 306 & echo kept >late; cat /proc/sys/kernel/random/boot_id')
  await sandbox.setTimeout(1000)
  await until(() => isPaused(sandbox))
  await sandbox.connect()
  assert.equal(await sandbox.files.read('late'), 'kept\n')
  assert.notEqual(await out(sandbox, 'cat /proc/sys/kernel/random/boot_id'), boot)
  assert.equal(await isAlive(sandbox, 'sleep 306'), false)
})

test('forks and snapshots copy a sandbox, with tokens of their own', async () => {
  const parent = await create()
  await parent.files.write('state', 'before')
  const snapshot = await parent.createSnapshot({ name: 'saved' })
  const children = await parent.fork({ count: 2 })
  made.push(...children)
  await parent.kill()
  const copies = [...children, await create('saved')]
  assert.deepEqual(await Promise.all(copies.map((copy) => copy.files.read('state'))), ['before', 'before', 'before'])
  const impostor = new Sandbox({ sandboxId: copies[0].sandboxId, envdAccessToken: copies[1].envdAccessToken, envdVersion: '0.6.4' })
  await assert.rejects(impostor.commands.run('true'), e2b.AuthenticationError)
  await assert.rejects(impostor.files.read('state'), e2b.AuthenticationError)
  assert.deepEqual(await Sandbox.listSnapshots({ name: 'saved' }).nextItems(), [snapshot])
  assert.deepEqual([await Sandbox.deleteSnapshot('saved'), await Sandbox.deleteSnapshot('saved')], [true, false])
})

test('network options, header rules and secrets reach the gateway', async () => {
  const get = (sandbox, url) => out(sandbox, `curl -s ${url}`)
  assert.match(await get(shared, 'http://b.test'), /^hello/)
  assert.match(await get(await create({ allowInternetAccess: false }), 'http://b.test'), /refused/)

  assert.equal((await Secret.create('Key', 'the-first-value', { metadata: { a: 'b' } })).name, 'key')
  const rules = { '*.test': [{ transform: { headers: { Authorization: 'plain' } } }] }
  rules['a.test'] = [{ transform: { headers: { Authorization: 'Bearer ${e2b.secrets.key}' } } }]
  const sandbox = await create({ network: { allowOut: ['a.test', 'old.test'], denyOut: [ALL_TRAFFIC], rules } })
  const { version, metadata } = await Secret.update('key', 'the-next-value')
  assert.deepEqual([version, metadata], [2, { a: 'b' }])
  assert.equal(await get(sandbox, 'https://{a,old}.test/reflect'), '<Bearer **************><plain>')
  assert.match(await get(sandbox, 'http://b.test'), /refused/)
  assert.doesNotMatch(JSON.stringify(await sandbox.getInfo()), /plain|e2b.secrets/)

  await sandbox.updateNetwork({ allowOut: ['203.0.113.10'], denyOut: ['203.0.113.0/24'] })
  assert.match(await get(sandbox, 'http://{b,other}.test'), /^hello from b.test\nFirepit refused/)
  assert.deepEqual([await Secret.destroy('key'), await Secret.exists('key')], [true, false])
})

test('what is unsupported is refused, saying so', async () => {
  const refused = /doesn't support/
  await assert.rejects(Sandbox.create('base', { mcp: { some: {} } }), refused)
  await assert.rejects(Sandbox.create({ iam: { tokens: { some: { audience: 'a', tokenType: 'JWT-SVID' } } } }), refused)
  await assert.rejects(Sandbox.create({ network: { egressProxy: { address: 'a.test:1080' } } }), refused)
  await assert.rejects(Sandbox.create('nosuch'), /there is no template 'nosuch'/)
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${'0'.repeat(40)}` }), e2b.AuthenticationError)
})
