"""The README's requests get the replies that it shows, and the docs' links lead somewhere."""

import json
import re
import subprocess

import pytest

from tests.processes import ROOT, serving

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def shown_part(reply, shown):
    if isinstance(shown, dict):
        return {key: shown_part(reply[key], value) for key, value in shown.items()}
    if isinstance(shown, list):
        return [shown_part(*pair) for pair in zip(reply, shown, strict=True)]
    return pytest.approx(reply, abs=0.06) if isinstance(shown, float) else reply


@pytest.mark.slow
@pytest.mark.parametrize(("service", "port"), [("forecast", 8000), ("pattern", 8001)])
def test_each_curl_gets_its_reply_from_an_empty_store(service, port, tmp_path):
    address = f"http://127.0.0.1:{port}"
    [(command, shown)] = re.findall(
        rf"```sh\n(curl -s {address}.*?)```\s+```json(.*?)```", README, re.S
    )
    with serving(service, tmp_path) as running:
        reply = subprocess.check_output(command.replace(address, running.url), shell=True)
    assert shown_part(json.loads(reply), json.loads(shown)) == json.loads(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings
            ], link
