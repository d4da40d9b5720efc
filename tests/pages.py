"""Read a report's page."""

import base64
from dataclasses import dataclass, field
from html.parser import HTMLParser

from helpers import decode


@dataclass
class Element:
    tag: str
    attributes: dict
    text: str = ""
    inside: list = field(default_factory=list)

    def all(self, tag):
        return [element for element in self.inside if element.tag == tag]

    def texts(self, tag):
        return [" ".join(element.text.split()) for element in self.all(tag)]

    def section(self, title):
        return next(section for section in self.all("section") if title in section.texts("h2"))

    def pictures(self):
        return [decode(base64.b64decode(image.attributes["src"].split(",")[1])) for image in self.all("img")]


class Parser(HTMLParser):
    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        for ancestor in self.open:
            ancestor.inside.append(element)
        self.open.append(element)
        if tag in ("meta", "img", "input", "br"):
            self.open.pop()

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        for ancestor in self.open:
            ancestor.text += data


def parse(file):
    parser = Parser()
    parser.open = [Element("", {})]
    parser.feed(file.read_text("utf-8"))
    [root] = parser.open
    return root
