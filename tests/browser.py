"""Chromium, for the tests of pages and of printing."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

from support import unavailable


@contextlib.contextmanager
def chromium(ratio=1):
    path = (
        os.getenv("DPRIME_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if path is None:
        unavailable("there is no chromium on PATH; install it, or set DPRIME_CHROMIUM")
    flags = [f"--force-device-scale-factor={ratio}", "--window-size=901,703", "--disable-quic"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=flags) as browser,
    ):
        yield browser.new_context(no_viewport=True)
