"""An MkDocs hook that gives the site the repository's own layout, so that the same links work in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PUBLISHED = (
    "*.md",
    "docs/*.md",
    "docs/images/*",
    "docs/tools/*.css",
    "dags/*.*",
    "deploy/*",
    "tests/conformance/README.md",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = sorted(path.relative_to(ROOT).as_posix() for pattern in PUBLISHED for path in ROOT.glob(pattern))
    return Files(theme + [File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths])
