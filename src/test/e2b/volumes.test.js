// The Volume class of E2B's JavaScript SDK, unmodified. E2bVolumesIT runs it.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Sandbox, Volume, VolumeError, VolumeNotFoundError, VolumePathNotFoundError } from 'e2b'

test('a volume is made, found and destroyed', async () => {
  const { volumeId } = await Volume.create('js-life')
  await assert.rejects(Volume.create('js-life'), /there is already a volume/)
  assert.ok((await Volume.list()).some((each) => each.volumeId === volumeId && each.name === 'js-life'))
  assert.equal((await Volume.connect(volumeId)).name, 'js-life')
  assert.deepEqual([await Volume.destroy(volumeId), await Volume.destroy(volumeId)], [true, false])
  await assert.rejects(Volume.getInfo(volumeId), VolumeNotFoundError)
})

test('its files are written, read, changed and removed', async (context) => {
  const volume = await Volume.create('js-files')
  context.after(() => Volume.destroy(volume.volumeId))
  const large = Uint8Array.from({ length: 1_000_000 }, (_, at) => at % 251)
  await assert.rejects(volume.writeFile('/a/b +é', 'text'), VolumePathNotFoundError)
  assert.equal((await volume.makeDir('/a')).mode, 0o777)
  const { name, uid, mode, size } = await volume.writeFile('/a/b +é', 'text')
  assert.deepEqual([name, uid, mode, size], ['b +é', 9090, 0o666, 4])
  await assert.rejects(volume.writeFile('/a/b +é', 'again'), VolumeError)
  await volume.writeFile('/a/c/large', new Blob([large]).stream(), { force: true })

  assert.deepEqual(await volume.readFile('/a/c/large', { format: 'bytes' }), large)
  assert.equal(await volume.readFile('/a/b +é'), 'text')
  const listed = await volume.list('/', { depth: 2 })
  assert.deepEqual(
    listed.map(({ path }) => path),
    ['/a', '/a/b +é', '/a/c'],
  )
  assert.equal((await volume.updateMetadata('/a', { gid: 7 })).gid, 7)
  await volume.remove('/a')
  assert.equal(await volume.exists('/a'), false)
})

test('a sandbox mounts it', async () => {
  await assert.rejects(Sandbox.create({ volumeMounts: { '/data': 'js-mounted' } }), /there is no volume/)
  const volume = await Volume.create('js-mounted')
  await volume.writeFile('/file', 'one ')
  const sandbox = await Sandbox.create({ volumeMounts: { '/data': volume } })
  assert.deepEqual((await sandbox.getInfo()).volumeMounts, [{ name: 'js-mounted', path: '/data' }])
  await sandbox.commands.run('printf two >>/data/file')
  await sandbox.kill()
  assert.equal(await volume.readFile('/file'), 'one two')
  await Volume.destroy(volume.volumeId)
})
