import html

from markdown_it import MarkdownIt

from resources.storage.metadata import escape_markdown, unescape_markdown


def test_users_text_in_a_check_description_stays_text():
    text = r"In '</title>类别', **x** [a](b) `c` _d_ &amp; \n has 3 rows."
    assert MarkdownIt().renderInline(escape_markdown(text)) == html.escape(text, quote=False)
    assert unescape_markdown(escape_markdown(text)) == text
