"""Takes the picture in the README, of a scripted session: `python -m tests.ui.screenshot`."""

import re
from pathlib import Path

import anyio

from tests.ui import scenes
from tests.ui.stage import opened


async def main():
    driver = scenes.busy()
    async with opened(driver, (148, 42)) as me:
        await me.press("escape")
        await me.clicks("├ fix")
        scenes.use(driver, "docs", "edit", path="docs/auth.md")
        scenes.use(driver, "bo", "read", path="billing/invoices.py")
        me.client.stream(
            "fix", "One test still fails: expiry is compared with the local clock. I will add a `leeway` of"
        )
        await me.sees("1 failed", "edit docs/auth.md", "leeway of")
        svg = me.app.export_screenshot(simplify=True)
    # Where the picture is shown, fonts cannot be fetched.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    # Some viewers would drop leading spaces, and ignore the lengths that keep the columns.
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace("font-size: 20px", "font-size: 19.825px")
    (Path(__file__).parents[2] / "docs" / "screenshot.svg").write_text(svg)


if __name__ == "__main__":
    anyio.run(main)
