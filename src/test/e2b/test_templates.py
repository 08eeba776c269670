"""Template.build and the tag calls of E2B's Python SDK. E2bClientsIT runs it."""

import asyncio
import pathlib
import tempfile
import unittest

from e2b import AsyncTemplate, Sandbox, Template


class Templates(unittest.TestCase):
    def test_the_default_image_is_base(self):
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "app.py").write_text("print(6 * 7)")
            template = Template(file_context_path=folder).from_base_image().copy("app.py", "app.py")
            built = Template.build(template, "py-app", tags=["default", "v1"], cpu_count=1, memory_mb=512)
            again = asyncio.run(AsyncTemplate.build(template, "py-app:v2", cpu_count=1, memory_mb=512))

        self.assertEqual(Template.assign_tags("py-app:v2", "v1").build_id, again.build_id)
        Template.remove_tags("py-app", "v2")
        tags = {tag.tag: tag.build_id for tag in Template.get_tags("py-app")}
        self.assertEqual(tags, {"default": built.build_id, "v1": again.build_id})
        with Sandbox.create("py-app") as sandbox:
            self.assertEqual(sandbox.commands.run("sudo -n python3 app.py").stdout, "42\n")

        if hasattr(Template, "get_info"):
            self.assertEqual(Template.get_info("py-app").default_build.build_id, built.build_id)
            self.assertIn("py-app", [listed.template_id for listed in Template.list().next_items()])
            self.assertEqual(Template.list_builds("py-app").next_items()[0].tags, ["v1"])
            self.assertTrue(Template.delete("py-app"))
            self.assertFalse(Template.exists("py-app"))
