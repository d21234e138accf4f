"""Every command, flag and relative link in the Markdown pages exists."""

import os
import re
import shlex
import subprocess
import unittest
from itertools import takewhile

from pages import PAGES, Page

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# Flags of cargo and scripts/release.sh that the prose names alone.
OTHER_FLAGS = {"--release", "--binary"}


def help_of(*arguments: str) -> subprocess.CompletedProcess[str]:
    """The arguments are parsed before the help is printed, so this accepts hidden flags and refuses unknown ones."""
    return subprocess.run([os.environ["PATCHSLEUTH"], *arguments, "--help"], capture_output=True, text=True)


def all_flags(*command: str) -> set[str]:
    text = help_of(*command).stdout
    listed = text.partition("Commands:\n")[2].partition("\n\n")[0]
    children = set(re.findall(r"^  ([a-z-]+)", listed, re.MULTILINE)) - {"help"}
    return set(FLAG.findall(text)).union(*(all_flags(*command, child) for child in children))


def command_lines(page: Page) -> list[list[str]]:
    """The arguments of each call of patchsleuth, up to the first redirection or operator."""
    shell = "".join(block.text for block in page.blocks() if block.kind.startswith("sh"))
    found = []
    for line in shell.replace("\\\n", "").splitlines() + page.spans():
        if line.startswith("patchsleuth ") and "COMMAND" not in line.split()[:2]:
            words = shlex.split(line, comments=True)[1:]
            found.append(list(takewhile(lambda word: not re.match(r"\d?>|[|&<]", word), words)))
    return found


class References(unittest.TestCase):
    def test_command_lines_parse(self):
        self.assertNotEqual(help_of("find", "--no-such-flag").returncode, 0)
        lines = [(page, arguments) for page in PAGES for arguments in command_lines(page)]
        self.assertTrue(lines)
        for page, arguments in lines:
            with self.subTest(f"{page}: {shlex.join(arguments)}"):
                parsed = help_of(*arguments)
                self.assertEqual(parsed.returncode, 0, parsed.stderr)

    def test_flags_in_prose_exist(self):
        known = all_flags() | OTHER_FLAGS
        for page in PAGES:
            for span in page.spans():
                first, flags = span.partition(" ")[0], set(FLAG.findall(span))
                if flags and (first.startswith("--") or help_of(first).returncode == 0):
                    with self.subTest(f"{page}: {span}"):
                        self.assertLessEqual(flags, known)

    def test_relative_links_resolve(self):
        for page in PAGES:
            for link in page.links():
                if "://" in link:
                    continue
                name, _, anchor = link.partition("#")
                target = page.path.parent / name if name else page.path
                with self.subTest(f"{page}: {link}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in Page(target).anchors())
