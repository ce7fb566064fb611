"""Gives MkDocs the manual with the paths of the repository, so that a link works in both."""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parents[1]
PATTERNS = "*.md", "docs/*", "reference/api.md", "reference/*.css"
LINK_TO_SOURCE = re.compile(r"\]\((?!https?:)([^)#]+)(?<!\.md)(?<!\.svg)\)")


def on_config(config: Any) -> None:
    """The menu is the README's tables of pages."""
    manual = (ROOT / "README.md").read_text().partition("\n## Manual\n")[2]
    config.nav = [{"Overview": "README.md"}]
    for heading, rows in re.findall(r"^\| (.*?) \|.*\n\|---.*\n((?:\|.*\n)+)", manual, re.M):
        pages = re.findall(r"^\| \[(.*?)\]\((.*?)\)", rows, re.M)
        config.nav.append({heading: [{title: path} for title, path in pages]})


def on_files(files: Files, config: Any) -> Files:
    site = Files([file for file in files if file.src_dir != config.docs_dir])
    paths = [path for pattern in PATTERNS for path in ROOT.glob(pattern)]
    for path in paths:
        site.append(File(str(path.relative_to(ROOT)), str(ROOT), config.site_dir, config.use_directory_urls))
    sources = {
        Path(os.path.normpath(page.parent / link))
        for page in paths
        if page.suffix == ".md"
        for link in LINK_TO_SOURCE.findall(_without_code(page.read_text()))
    }
    for source in sources:
        name = source.relative_to(ROOT)
        content = f"# {name}\n\n````\n{_listing(source)}\n````\n"
        site.append(
            File.generated(config, f"{name}.md", content=content, inclusion=InclusionLevel.NOT_IN_NAV)
        )
    return site


def on_page_markdown(markdown: str, **_: Any) -> str:
    """A link to a source file leads to the page that shows it."""
    for link in set(LINK_TO_SOURCE.findall(_without_code(markdown))):
        markdown = markdown.replace(f"]({link})", f"]({link}.md)")
    return markdown


def _without_code(markdown: str) -> str:
    return re.sub(r"(`+).*?\1", "", markdown, flags=re.S)


def _listing(source: Path) -> str:
    if source.is_dir():
        return "\n".join(sorted(path.name for path in source.glob("[!_.]*")))
    return source.read_text()
