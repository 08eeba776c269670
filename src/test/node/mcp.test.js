import assert from 'node:assert/strict'
import { test } from 'node:test'
import { overHttp, overStdio } from './agent.js'
import { newTenant } from './lab.js'

const { api } = await newTenant('mcp')
const { key } = await api('POST', '/keys', { name: 'agent', scope: 'agent' })
const agent = await overHttp(key)
const { sandbox } = await agent.json('create_sandbox', { name: 'first' })
const sh = (command, where = sandbox) => agent.text('run_command', { sandbox: where, command })

test('each tool and argument is described, and none takes a rule or a secret', async () => {
  const { tools } = await agent.client.listTools()
  assert.equal(tools.length, 14)
  for (const tool of tools) {
    assert.ok(tool.description.length > 30, tool.name)
    for (const [name, schema] of Object.entries(tool.inputSchema.properties)) {
      assert.ok(schema.description && schema.type, name)
      assert.doesNotMatch(name, /network|allow|secret|label|env/i)
    }
  }
})

test('commands and scripts give their output and how they ended', async () => {
  assert.equal(await sh('echo é; printf "\\e[31mred\\e[0m"'), 'é\nred[exit code 0]')
  assert.equal(await agent.failure('run_command', { sandbox, command: 'echo no >&2; exit 3' }), 'no\n[exit code 3]')
  assert.match(
    await agent.text('run_command', { sandbox, command: 'whoami; pwd', user: 'root', cwd: '/etc' }),
    /^root\n\/etc\n/,
  )
  assert.match(
    await agent.failure('run_command', { sandbox, command: 'sleep 600', timeoutSeconds: 1 }),
    /killed after 1 s/,
  )
  assert.match(await agent.text('run_code', { sandbox, code: 'print(6 * 7)' }), /^42\n/)
  assert.match(await agent.text('run_code', { sandbox, code: 'echo $((6 * 7))', language: 'bash' }), /^42\n/)
})

test('a job in the background outlives the timeout of the call that started it', async () => {
  await agent.text('run_command', {
    sandbox,
    command: '(sleep 7; echo alive >job) >/dev/null 2>&1 &',
    timeoutSeconds: 5,
  })
  assert.match(await sh('until [ -s job ]; do sleep 0.2; done; cat job'), /^alive/)
})

test('long output is cut, and the note leads to all of it', async () => {
  const whole = Array.from({ length: 9000 }, (_, line) => `€${line + 1}€\n`).join('')
  const cut = await sh('seq -f €%g€ 9000')
  assert.ok(cut.length < 17_000 && cut.startsWith('€1€\n') && cut.includes('€9000€\n') && !cut.includes('\ufffd'))
  const [path] = cut.match(/\/tmp\/output-\w+\.txt/)
  let [read, offset] = ['', 0]
  for (let page = 0; page < 10 && !Number.isNaN(offset); page++) {
    const { content } = await agent.result('read_file', { sandbox, path, offset })
    read += content[0].text
    offset = Number(content[1]?.text.match(/offset (\d+)/)[1])
  }
  assert.equal(read, whole)
  assert.match(await sh('yes | head -c 6M; echo last'), /first 4 MiB are in \/tmp[^]*last\n\[exit code 0]$/)
})

test('files are written, listed and read, and images are shown', async () => {
  const content = '\ufeffone\r\n“two” 😀'
  await agent.json('write_file', { sandbox, path: '~/a b/c.txt', content })
  assert.equal(await agent.text('read_file', { sandbox, path: 'a b/c.txt' }), content)
  const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=='
  await sh(`cd 'a b'; mkdir sub; touch $'x\\ny'; echo ${png} | base64 -d >dot`)
  assert.equal(
    await agent.text('list_files', { sandbox, path: 'a b' }),
    'c.txt (22 bytes)\ndot (67 bytes)\nsub/\n"x\\ny" (0 bytes)\n',
  )
  const image = await agent.result('read_file', { sandbox, path: 'a b/dot' })
  assert.deepEqual(image.content, [{ type: 'image', mimeType: 'image/png', data: png }])
  assert.match(await agent.failure('read_file', { sandbox, path: '/bin/true' }), /neither text nor an image/)
  assert.match(await agent.failure('read_file', { sandbox, path: 'none' }), /^file_not_found/)
  assert.match(await agent.failure('read_file', { sandbox, path: 'a b/c.txt', offset: 99 }), /offset: lies beyond/)
})

test('a wrong argument is named', async () => {
  for (const [args, why] of [
    [{}, /sandbox: is missing/],
    [{ sandbox: 'x\n/..', command: 'true' }, /no such sandbox/],
    [{ sandbox, command: 'a\0' }, /command: must be a string/],
    [{ sandbox, command: 'true', timeoutSeconds: '5' }, /timeoutSeconds: must be a whole number from 1/],
    [{ sandbox, cmd: 'true' }, /cmd: is no argument .* command/],
  ]) {
    assert.match(await agent.failure('run_command', args), why)
  }
})

test('a sleeping sandbox is checkpointed, forked, compared and rolled back', async () => {
  await api('POST', `/sandboxes/${sandbox}/suspend`)
  const { checkpoint } = await agent.json('checkpoint', { sandbox, name: 'clean' })
  const [child] = (await agent.json('fork', { sandbox })).sandboxes
  await sh('echo 1 >new', child.sandbox)
  assert.equal(
    await agent.text('diff', { sandbox: child.sandbox, checkpoint: 'clean', path: '/home' }),
    'added /home/user/new (2 bytes)\n',
  )
  assert.match(
    await agent.text('diff', { sandbox: child.sandbox, checkpoint: 'clean', path: '/home/user', patch: true }),
    /^diff --git a\/new b\/new\n.*\n@@ -0,0 \+1 @@\n\+1\n$/s,
  )
  const { leftStateSavedAs } = await agent.json('rollback', { sandbox: child.sandbox, checkpoint })
  await sh('test ! -e new', child.sandbox)
  await agent.json('rollback', { sandbox, checkpoint: leftStateSavedAs })
  await api('POST', `/sandboxes/${sandbox}/suspend`)
  assert.equal((await agent.json('resume_sandbox', { sandbox })).state, 'running')
  assert.match(await sh('cat new'), /^1\n/)
  await agent.json('delete_sandbox', { sandbox: child.sandbox })
  assert.deepEqual(
    (await api('GET', '/checkpoints')).items.map((left) => left.sandbox),
    [sandbox, sandbox],
  )
})

test('a delete leaves the checkpoints that the agent or a person asked to keep', async () => {
  const left = async (id) => (await api('GET', `/checkpoints?sandbox=${id}`)).items.map((each) => each.id)
  for (const keepCheckpoints of [true, false]) {
    const [child] = (await agent.json('fork', { sandbox })).sandboxes
    const { leftStateSavedAs } = await agent.json('rollback', { sandbox: child.sandbox, checkpoint: 'clean' })
    if (!keepCheckpoints) await api('POST', `/checkpoints/${leftStateSavedAs}/keep`)
    await agent.json('delete_sandbox', { sandbox: child.sandbox, keepCheckpoints })
    assert.deepEqual(await left(child.sandbox), [leftStateSavedAs])
    await api('DELETE', `/checkpoints/${leftStateSavedAs}`)
  }
})

test('over standard input and output, calls run side by side', async () => {
  const piped = await overStdio(key)
  const waiting = piped.text('run_command', { sandbox, command: 'until [ -e go ]; do sleep 0.2; done; cat go' })
  await piped.json('write_file', { sandbox, path: 'go', content: 'wént' })
  assert.match(await waiting, /^wént/)
  assert.deepEqual(
    (await piped.json('list_sandboxes')).sandboxes.map((own) => own.name),
    ['first'],
  )
  await piped.json('delete_sandbox', { sandbox })
  await piped.client.close()
  assert.deepEqual((await api('GET', '/sandboxes')).items, [])
  await assert.rejects(overStdio('wrong'), /API key is missing or wrong/)
})
