"""Runs the manual's examples as a reader would, each page in one shell with an empty home folder.

A block fenced as `sh run` always runs. One fenced as `sh online` clones from GitHub, and runs only if DOCS_ONLINE is
set. A `text output` block shows what the last such block prints; in it, `...` stands for any text.
"""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from pages import PAGES, ROOT, Block, Page

EXAMPLE = Page(ROOT / "docs/example.md")
KINDS = {"sh run", "sh online"} if os.environ.get("DOCS_ONLINE") else {"sh run"}
# The binary under test stands in for the one that the README's command would build.
PRELUDE = """set -eo pipefail
cargo() { [ "$1 $2 $3" = "run --release --" ] && patchsleuth "${@:4}"; }
"""


def examples(page: Page) -> list[tuple[Block, str | None]]:
    """Each block to run, with the output that the page shows for it."""
    found: list[tuple[Block, str | None]] = []
    for block in page.blocks():
        if block.kind in ("sh run", "sh online"):
            found.append((block, None))
        elif block.kind == "text output":
            found[-1] = (found[-1][0], block.text)
    return [example for example in found if example[0].kind in KINDS]


def matches(shown: str, printed: str) -> bool:
    """Confidences move when the ranker is retrained, and spacing with the widest cell of a table."""

    def steady(text: str) -> str:
        return " ".join(re.sub(r"\(\d+%\)", "(N%)", text).split())

    pattern = ".*".join(re.escape(steady(piece)) for piece in shown.split("..."))
    return re.fullmatch(pattern, steady(printed)) is not None


def run(blocks: list[Block], work: Path) -> tuple[int, str]:
    """Returns the shell's status and stderr. The stdout of each block is in a file named by its index."""
    for folder in ("home", "bin", "tmp", "checkout"):
        (work / folder).mkdir()
    (work / "bin/patchsleuth").symlink_to(Path(os.environ["PATCHSLEUTH"]).resolve())
    for folder in ("tests", "clients", "proto"):
        (work / "checkout" / folder).symlink_to(ROOT / folder)
    variables = {name: value for name, value in os.environ.items() if not re.match("PATCHSLEUTH|OPENAI|XDG", name)}
    variables |= {"HOME": f"{work}/home", "TMPDIR": f"{work}/tmp", "PATH": f"{work}/bin:{os.environ['PATH']}"}
    script = PRELUDE + "".join(f"exec >'{work}/{at}'\n{block.text}" for at, block in enumerate(blocks))
    with (work / "stderr").open("w") as stderr:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=work / "checkout",
            env=variables,
            stdin=subprocess.DEVNULL,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            status = shell.wait(timeout=600)
        finally:
            # A page that fails halfway may have left its server running.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    return status, (work / "stderr").read_text()


class Examples(unittest.TestCase):
    def test_each_page_prints_what_it_shows(self):
        pages = [page for page in PAGES if examples(page)]
        self.assertLessEqual({"README.md", "ci.md", "vendored.md", "api.md"}, {page.path.name for page in pages})
        for page in pages:
            steps = (examples(EXAMPLE) if EXAMPLE.path.name in page.links() else []) + examples(page)
            with self.subTest(str(page)), tempfile.TemporaryDirectory() as work:
                status, stderr = run([block for block, _ in steps], Path(work))
                self.assertEqual(status, 0, stderr)
                for at, (block, shown) in enumerate(steps):
                    printed = Path(work, str(at)).read_text()
                    self.assertTrue(shown is None or matches(shown, printed), f"{block.text}printed:\n{printed}")

    def test_only_what_varies_is_tolerated(self):
        self.assertTrue(matches("...\nFOUND (98%)  abc\n...\n", "title\n\nFOUND (91%) abc\n  why\n"))
        self.assertFalse(matches("...\nFOUND (98%)  abc\n...\n", "title\n\nFOUND (98%) abd\n"))
        self.assertFalse(matches("Rows: 1 fixed.\n", "AFFECTED\nRows: 1 fixed.\n"))
