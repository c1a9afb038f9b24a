"""Users' text stays text in Markdown."""

import pytest
from markdown_it import MarkdownIt

from suitegate.core.text import markdown_text


@pytest.mark.parametrize("text", ["1. a", "12. a", "2024) a", "7.", "1.5 s", "- a", "# a", "*a* [b](c) `d`"])
def test_text_adds_no_markup(text):
    assert MarkdownIt().render(markdown_text(text)) == f"<p>{text}</p>\n"
