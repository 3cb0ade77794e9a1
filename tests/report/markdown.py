"""Reads a comment as GitHub's own parser does."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Rendered(HTMLParser):
    """`live` is the text outside code, where GitHub looks for mentions and issue numbers."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.open, self.codes, self.rows = [], [], [], []
        self.live = self.unfolded = ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))
        self.close()
        assert self.open == []

    def handle_starttag(self, tag, attrs):
        if not ("blockquote" in self.open and tag in ("br", "code")):  # a quoted text has any number of lines
            self.tags.append(tag)
        if tag == "br":
            return self.handle_data(" ")
        self.open.append(tag)
        if tag == "code":
            self.codes.append("")
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
        return None

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        if "code" in self.open:
            self.codes[-1] += data
        elif "blockquote" not in self.open or data.strip():
            self.live += data
        if "details" not in self.open:
            self.unfolded += data
        if {"td", "th"} & set(self.open):
            self.rows[-1][-1] += data
