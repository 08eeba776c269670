"""E2B's Python SDK, sync and async, with only the variables that `firepit e2b env` prints. E2bClientsIT runs it."""

import asyncio
import time
import unittest
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import e2b


def until(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.2)


def polled(watch):
    return [(event.type.value, event.name) for event in watch.get_new_events()]


class Sync(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sandbox = e2b.Sandbox.create(metadata={"a b": "c&d"}, envs={"A": "1"})
        cls.addClassCleanup(cls.sandbox.kill)

    def test_commands_and_terminals(self):
        with self.assertRaises(e2b.CommandExitException) as raised:
            self.sandbox.commands.run("echo $A €; echo b >&2; exit 3")
        self.assertEqual(
            (raised.exception.stdout, raised.exception.stderr, raised.exception.exit_code), ("1 €\n", "b\n", 3)
        )
        with self.assertRaises(e2b.TimeoutException):
            self.sandbox.commands.run("while echo; do sleep 0.1; done", timeout=3)
        head = self.sandbox.commands.run("head -n 1", background=True, stdin=True)
        self.assertIn(head.pid, [process.pid for process in self.sandbox.commands.list()])
        self.sandbox.commands.send_stdin(head.pid, "typed\n")
        self.assertEqual(head.wait().stdout, "typed\n")
        self.assertFalse(self.sandbox.commands.kill(head.pid))

        screen = []
        terminal = self.sandbox.pty.create(e2b.PtySize(rows=33, cols=101))
        self.sandbox.pty.send_stdin(terminal.pid, b"stty size; exit\n")
        terminal.wait(on_pty=screen.append)
        self.assertIn(b"33 101", b"".join(screen))

    @unittest.skipUnless(hasattr(e2b.sandbox_sync.commands.command.Commands, "stream_input"), "it is newer")
    def test_streamed_input(self):
        head = self.sandbox.commands.run("head -n 2", background=True, stdin=True)
        self.sandbox.commands.stream_input(head.pid, iter([b"one\n", b"two\n"]))
        self.assertEqual(head.wait().stdout, "one\ntwo\n")

    def test_files_and_a_polled_watch(self):
        files, content = self.sandbox.files, bytes(range(256)) * 1000
        self.assertTrue(files.make_dir("watched"))
        watch = files.watch_dir("watched")
        files.write_files([{"path": 'watched/a "é\\', "data": content}, {"path": "empty", "data": ""}])
        self.assertEqual(polled(watch), [(kind, 'a "é\\') for kind in ["create", "chmod", "write"]])
        self.sandbox.commands.run("touch watched/own; echo x >>watched/own; mv watched/own watched/moved")
        self.assertEqual([kind for kind, name in polled(watch) if name == "own"].count("chmod"), 1, "only touch's")
        watch.stop()
        self.assertEqual(files.rename('watched/a "é\\', "watched/b").size, len(content))
        self.assertEqual((files.read("watched/b", format="bytes"), files.read("empty")), (content, ""))
        with urllib.request.urlopen(self.sandbox.download_url("watched/b")) as signed:
            self.assertEqual(signed.read(), content)
        with self.assertRaises(e2b.NotFoundException):
            files.read("nosuch")

    def test_a_poll_has_every_change_that_came_before_it(self):
        self.sandbox.commands.run("mkdir burst many; touch many/{1..1000}")
        watch = self.sandbox.files.watch_dir("burst", recursive=True)
        # The rename returns at once, and the server then looks up each new file in the guest.
        self.sandbox.files.rename("many", "burst/many")
        self.assertEqual(len(polled(watch)), 1001)
        self.assertEqual(polled(watch), [])
        watch.stop()

    def test_a_kill_fails_a_download_and_a_command_that_are_under_way(self):
        sandbox = e2b.Sandbox.create()
        self.addCleanup(sandbox.kill)
        sandbox.commands.run("truncate -s 2G large")
        command = sandbox.commands.run("sleep 300", background=True)
        with ThreadPoolExecutor() as threads:
            # Older versions read all of a file before they return any of it.
            download = threads.submit(sandbox.files.read, "large", format="bytes")
            until(lambda: "large" in sandbox.commands.run("ls -l /proc/1/fd/", user="root").stdout)
            sandbox.commands.run("true")
            sandbox.kill()
            self.assertIsNotNone(download.exception())
        with self.assertRaisesRegex(e2b.TimeoutException, "sandbox was killed or reached its end of life"):
            command.wait()

    def test_lifecycle(self):
        info = self.sandbox.get_info()
        self.assertEqual((info.metadata, info.state.value, info.memory_mb), ({"a b": "c&d"}, "running", 512))
        self.assertGreater(self.sandbox.get_metrics()[-1].mem_used, 0)
        self.sandbox.pause()
        query = e2b.SandboxQuery(metadata=info.metadata, state=[e2b.SandboxState.PAUSED])
        self.assertEqual([found.sandbox_id for found in e2b.Sandbox.list(query).next_items()], [info.sandbox_id])
        self.assertFalse(self.sandbox.is_running())
        self.assertEqual(e2b.Sandbox.connect(info.sandbox_id).commands.run("echo $A").stdout, "1\n")
        self.sandbox.set_timeout(1000)
        self.assertGreater(self.sandbox.get_info().end_at, info.end_at)
        snapshot = self.sandbox.create_snapshot()
        self.assertTrue(e2b.Sandbox.delete_snapshot(snapshot.snapshot_id))


class Async(unittest.IsolatedAsyncioTestCase):
    async def test_many_calls_at_once(self):
        sandbox = await e2b.AsyncSandbox.create()
        try:
            changed = asyncio.Queue()
            watch = await sandbox.files.watch_dir("/tmp", changed.put_nowait)
            await sandbox.files.write("/tmp/file", "text")
            self.assertEqual((await asyncio.wait_for(changed.get(), 60)).name, "file")
            await watch.stop()
            results = await asyncio.gather(*[sandbox.commands.run(f"echo {n}; cat /tmp/file") for n in range(10)])
            self.assertEqual([result.stdout for result in results], [f"{n}\ntext" for n in range(10)])
        finally:
            self.assertTrue(await sandbox.kill())
        self.assertFalse(await sandbox.is_running())
