"""The volume classes of E2B's Python SDK, sync and async, unmodified. E2bVolumesIT runs it."""

import io
import unittest

import e2b


class Volumes(unittest.IsolatedAsyncioTestCase):
    def test_sync(self):
        volume = e2b.Volume.create("py-sync")
        try:
            self.assertIn("py-sync", [each.name for each in e2b.Volume.list()])
            volume.make_dir("/a/b", force=True, mode=0o750)
            written = volume.write_file("/a/b/file", io.BytesIO(b"\0\1"), uid=1000, mode=0o600)
            self.assertEqual((written.uid, written.gid, written.mode, written.size), (1000, 9090, 0o600, 2))
            with self.assertRaises(e2b.VolumeException):
                volume.write_file("/a/b/file", "again")
            again = e2b.Volume.connect(volume.volume_id)
            self.assertEqual(again.read_file("/a/b/file", format="bytes"), b"\0\1")
            self.assertEqual([(each.path, each.mode) for each in again.list("/a")], [("/a/b", 0o750)])
            self.assertEqual(again.update_metadata("/a", mode=0o700).mode, 0o700)
            again.remove("/a")
            self.assertFalse(again.exists("/a"))
        finally:
            self.assertTrue(e2b.Volume.destroy(volume.volume_id))
        self.assertFalse(e2b.Volume.destroy(volume.volume_id))

    def test_mount(self):
        volume = e2b.Volume.create("py-mounted")
        with e2b.Sandbox.create(volume_mounts={"/data": volume}) as sandbox:
            self.assertEqual(sandbox.get_info().volume_mounts, [{"name": "py-mounted", "path": "/data"}])
            sandbox.files.write("/data/a/file", "text")
        self.assertEqual(volume.read_file("/a/file"), "text")
        self.assertTrue(e2b.Volume.destroy(volume.volume_id))

    async def test_async(self):
        volume = await e2b.AsyncVolume.create("py-async")
        try:
            await volume.write_file("/file", "one")
            await volume.write_file("/file", "two", force=True)
            self.assertEqual(await volume.read_file("/file"), "two")
            with self.assertRaises(e2b.NotFoundException):
                await volume.read_file("/none")
        finally:
            self.assertTrue(await e2b.AsyncVolume.destroy(volume.volume_id))
