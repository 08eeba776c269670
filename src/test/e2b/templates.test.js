// Template.build and the tag calls of E2B's JavaScript SDK. E2bClientsIT runs it, with an image in the lab's registry.
import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { test } from 'node:test'
import { Sandbox, Template, waitForPort } from 'e2b'

const folder = mkdtempSync(`${homedir()}/context`)
mkdirSync(`${folder}/site/deep`, { recursive: true })
writeFileSync(`${folder}/site/index.html`, 'served')
writeFileSync(`${folder}/site/deep/a.txt`, 'a')
writeFileSync(`${folder}/one.txt`, 'one')

const image = () =>
  Template({ fileContextPath: folder }).fromImage(process.env.LAB_IMAGE, { username: 'lab', password: 's3cret' })

const site = () =>
  image()
    .setWorkdir('/app')
    .copy('site', '/app')
    .copy('one.txt', 'renamed', { user: 'root', mode: 0o600 })
    .copy('site/**/*.txt', '/globbed/')
    .setEnvs({ A: '1', PATH: '/extra:$PATH' })
    .runCmd('echo "$A $(id -un)" | tee ran /usr/local/ran')
    .setStartCmd('cat /proc/sys/kernel/random/uuid >> drawn; httpd -f -p 8080', waitForPort(8080))

test('a template is built, tagged and started', async () => {
  const lines = []
  assert.equal(await Template.exists('js-site'), false)
  const built = await Template.build(site(), 'js-site:v1', { memoryMB: 256, onBuildLogs: (it) => lines.push(it.message) })
  assert.ok(lines.includes('1 user'), lines.join('\n'))
  assert.equal(await Template.exists('js-site'), true)

  assert.equal((await Template.assignTags('js-site:v1', ['default', 'latest'])).buildId, built.buildId)
  await Template.removeTags('js-site', 'v1')
  const tags = await Template.getTags(built.templateId)
  assert.deepEqual(
    tags.map((it) => [it.tag, it.buildId]),
    [
      ['default', built.buildId],
      ['latest', built.buildId],
    ],
  )

  const sandbox = await Sandbox.create(`js-site:${built.buildId}`)
  const script = 'wget -qO- 127.0.0.1:8080; echo " ${PATH%%:*}"; stat -c "%n %U %a" renamed /globbed/deep/a.txt'
  const { stdout } = await sandbox.commands.run(script)
  assert.equal(stdout, 'served /extra\nrenamed root 600\n/globbed/deep/a.txt user 644\n')
  assert.equal((await sandbox.getInfo()).memoryMB, 256)
  const other = await Sandbox.create(`js-site:${built.buildId}`)
  assert.notEqual(await sandbox.files.read('/app/drawn'), await other.files.read('/app/drawn'))
  await Promise.all([sandbox.kill(), other.kill()])

  const again = []
  await Template.build(site(), 'js-site', { memoryMB: 256, onBuildLogs: (it) => again.push(it.message) })
  assert.ok(!again.includes('1 user'), again.join('\n'))
})

test('a failing step is named, with its output', async () => {
  await assert.rejects(Template.build(image().runCmd('echo sorry; exit 4'), 'js-bad'), /step 1.*status 4.*sorry/s)
  await assert.rejects(Template.build(Template().fromTemplate('nosuch'), 'js-bad'), /there is no template 'nosuch'/)
})
