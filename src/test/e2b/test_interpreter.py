"""E2B's Python SDK for the code interpreter, sync and async, unmodified. InterpreterIT runs it."""

import asyncio
import base64
import time
import unittest

import e2b
from e2b_code_interpreter import AsyncSandbox, Sandbox


class Sync(unittest.TestCase):
    sandbox: Sandbox

    @classmethod
    def setUpClass(cls) -> None:
        cls.sandbox = Sandbox.create(envs={"A": "sandbox"}, timeout=900, request_timeout=300)
        cls.addClassCleanup(cls.sandbox.kill)

    def test_results_and_errors(self) -> None:
        code = "import pandas; table = pandas.DataFrame({'a': [1, 2]}); table.plot(); table"
        table, plot = self.sandbox.run_code(code).results
        self.assertEqual((table.is_main_result, table.data), (True, {"a": [1, 2]}))
        self.assertIn("<table", table.html)
        self.assertEqual(base64.b64decode(plot.png)[:4], b"\x89PNG")
        [custom] = self.sandbox.run_code("display({'text/latex': '$a$', 'a/b+json': {'c': '€'}}, raw=True)").results
        self.assertEqual((custom.latex, custom.extra), ("$a$", {"a/b+json": {"c": "€"}}))
        error = self.sandbox.run_code("table['b']").error
        self.assertEqual((error.name, error.value), ("KeyError", "'b'"))
        self.assertIn("table['b']", error.traceback)

    def test_a_template_that_is_built_on_it(self) -> None:
        steps = e2b.Template().from_template("code-interpreter-v1").run_cmd("echo 'answer = 42' > ~/mine.py")
        e2b.Template.build(steps, "my-interpreter")
        with Sandbox.create("my-interpreter") as sandbox:
            self.assertEqual(sandbox.run_code("import mine; mine.answer").text, "42")
        e2b.Template.delete("my-interpreter")

    def test_output_comes_while_the_cell_runs(self) -> None:
        arrivals: list[tuple[str, float]] = []
        self.sandbox.run_code(
            "import time; print('€', end='', flush=True); time.sleep(2)",
            on_stdout=lambda message: arrivals.append((message.line, time.monotonic())),
        )
        [(text, arrived)] = arrivals
        self.assertEqual(text, "€")
        self.assertGreater(time.monotonic() - arrived, 1)

    def test_an_abandoned_cell_is_interrupted(self) -> None:
        self.sandbox.run_code("x = 1")
        with self.assertRaises(e2b.TimeoutException):
            self.sandbox.run_code("import time; time.sleep(300)", timeout=1)
        self.assertEqual(self.sandbox.run_code("x", timeout=10).text, "1")

    def test_contexts(self) -> None:
        context = self.sandbox.create_code_context(cwd="/tmp", language="javascript")
        self.assertIn(context, self.sandbox.list_code_contexts())
        code = "let y = process.cwd() + process.env.A + process.env.B; y"
        self.assertEqual(self.sandbox.run_code(code, context=context, envs={"B": "cell"}).text, "/tmpsandboxcell")
        self.sandbox.restart_code_context(context)
        self.assertEqual(self.sandbox.run_code("y", context=context).error.name, "ReferenceError")
        self.sandbox.remove_code_context(context)
        with self.assertRaises(e2b.NotFoundException):
            self.sandbox.run_code("y", context=context)
        with self.assertRaisesRegex(e2b.SandboxException, "'r' isn't supported"):
            self.sandbox.create_code_context(language="r")


class Async(unittest.IsolatedAsyncioTestCase):
    async def test_a_cancelled_cell_is_interrupted(self) -> None:
        sandbox = await AsyncSandbox.create(request_timeout=300)
        self.addCleanup(Sandbox.kill, sandbox.sandbox_id)
        begun = asyncio.Event()
        code = "import time; x = 1; print(flush=True); time.sleep(300)"
        cell = asyncio.create_task(sandbox.run_code(code, on_stdout=lambda _: begun.set()))
        await asyncio.wait_for(begun.wait(), 60)
        cell.cancel()
        self.assertEqual((await sandbox.run_code("x", timeout=10)).text, "1")
