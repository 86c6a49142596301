"""An editor for the tests and the benchmark: pygls's own client, talking to a real `pgm lsp`."""

import asyncio
import itertools
import re
import sys
from contextlib import contextmanager
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

CURSOR = "‸"
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    """It has one file open. A ‸ in the text that it is given marks the cursor."""

    def __init__(self, loop, encoding):
        self.loop, self.encoding, self.client = loop, encoding, LanguageClient("tests", "1")
        self.published = asyncio.Queue()
        self.uri, self.text, self.cursor, self.versions = None, "", 0, itertools.count(1)
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )

    def wait(self, start):
        async def started():
            return await asyncio.wait_for(start(), 60)

        return self.loop.run_until_complete(started())

    def notify(self, method, params):
        self.wait(lambda: asyncio.sleep(0, self.client.protocol.notify(method, params)))

    def request(self, method, params):
        return self.wait(lambda: self.client.protocol.send_request_async(method, params))

    def open(self, text, name="my modèl.bn"):
        if self.uri:
            self.notify("textDocument/didClose", lsp.DidCloseTextDocumentParams(self.document))
        self._hold(text)
        self.uri = f"file:///course/{self.version}/{quote(name)}"
        item = lsp.TextDocumentItem(self.uri, "bn", self.version, self.text)
        self.notify("textDocument/didOpen", lsp.DidOpenTextDocumentParams(item))
        return self

    def change(self, text):
        self._hold(text)
        document = lsp.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
        whole = lsp.TextDocumentContentChangeWholeDocument(self.text)
        self.notify("textDocument/didChange", lsp.DidChangeTextDocumentParams(document, [whole]))
        return self

    def _hold(self, text):
        self.text, self.cursor = text.replace(CURSOR, ""), max(text.find(CURSOR), 0)
        self.version = next(self.versions)

    @property
    def document(self):
        return lsp.TextDocumentIdentifier(self.uri)

    def diagnostics(self):
        """Wait for the next diagnostics of the text as it is now."""
        while (params := self.wait(self.published.get)).version != self.version:
            pass
        assert params.uri == self.uri
        return list(params.diagnostics)

    def at_cursor(self, method, kind, **more):
        *lines, line = re.split(r"\r\n|\r|\n", self.text[: self.cursor])
        codec, unit = UNITS[self.encoding]
        position = lsp.Position(len(lines), len(line.encode(codec)) // unit)
        params = kind(text_document=self.document, position=position, **more)
        return self.request(f"textDocument/{method}", params)

    def offsets(self, span):
        starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", self.text))]
        codec, unit = UNITS[self.encoding]
        for position in (span.start, span.end):
            rest = self.text[starts[position.line] :].encode(codec)
            yield starts[position.line] + len(rest[: position.character * unit].decode(codec))

    def under(self, span):
        return self.text[slice(*self.offsets(span))]

    def edited(self, edits):
        text = self.text
        for edit in reversed(edits):
            start, end = self.offsets(edit.range)
            text = text[:start] + edit.new_text + text[end:]
        return text


@contextmanager
def editing(encoding="utf-16", command=(sys.executable, "-m", "pgm", "lsp", "--stdio")):
    """Start a server, and see at the end that it exits cleanly."""
    with asyncio.Runner() as runner:
        editor = Editor(runner.get_loop(), encoding)
        editor.wait(lambda: editor.client.start_io(*command))
        general = lsp.GeneralClientCapabilities(position_encodings=[encoding])
        try:
            params = lsp.InitializeParams(lsp.ClientCapabilities(general=general))
            assert editor.request("initialize", params).capabilities.position_encoding == encoding
            editor.notify("initialized", lsp.InitializedParams())
            yield editor
        finally:
            editor.request("shutdown", None)
            editor.notify("exit", None)
            editor.wait(editor.client.stop)
        assert editor.client._server.returncode == 0
