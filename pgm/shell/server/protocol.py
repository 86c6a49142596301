"""Speak the Language Server Protocol, and leave all the work to two workers.

One builds the model, which can be slow. The other only parses, so completion never waits for that.
"""

import asyncio
import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlparse

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from pgm.formats.files import extension, holds_text, is_model_name
from pgm.language.names import quote, unquoted
from pgm.shell.server import answers
from pgm.shell.server.answers import Change, Finding
from pgm.shell.server.positions import Document, Span
from pgm.shell.server.worker import Worker
from pgm.text.errors import Error, printable

T = TypeVar("T")

SLOW_SECONDS = 1.0
"""How long a check may take before the syntax errors are shown ahead of the rest."""

_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Information,
}
_ICONS = {
    "variable": (lsp.CompletionItemKind.Variable, lsp.SymbolKind.Variable),
    "state": (lsp.CompletionItemKind.EnumMember, lsp.SymbolKind.EnumMember),
    "parameter": (lsp.CompletionItemKind.Constant, lsp.SymbolKind.Constant),
    "counter": (lsp.CompletionItemKind.Constant, lsp.SymbolKind.Constant),
    "table": (lsp.CompletionItemKind.Struct, lsp.SymbolKind.Struct),
    "keyword": (lsp.CompletionItemKind.Keyword, lsp.SymbolKind.Key),
}
"""For each kind of word, its icon in a list of completions and in an outline."""


class Server(LanguageServer):
    """The server, with the check that is running on each document and the last that finished."""

    builder: Worker
    parser: Worker

    def __init__(self) -> None:
        # With whole texts, pygls need not count lines, which it also ends at a form feed.
        whole_texts = lsp.TextDocumentSyncKind.Full
        super().__init__("pgm", version("pgm-dsl"), text_document_sync_kind=whole_texts)
        self.checks: dict[str, asyncio.Task[None]] = {}
        self.findings: dict[str, tuple[Document, list[Finding]]] = {}

    def document(self, uri: str) -> Document | None:
        """Return an open model in our own language. A script, or another format, is left alone."""
        opened = self.workspace.text_documents.get(unquote(uri))
        opened = opened or self.workspace.text_documents.get(uri)
        path = Path(unquote(urlparse(uri).path))
        is_another = extension(path) == ".pgm" or (is_model_name(path) and not holds_text(path))
        if opened is None or is_another:
            return None
        encoding = lsp.PositionEncodingKind(self.workspace.position_encoding)
        return Document(opened.source, encoding.value)

    async def ask(self, worker: Worker, job: Callable[..., T], params: Any, *more: Any) -> T | None:
        """Run a job on the document of a request, at its position if it has one."""
        if (document := self.document(params.text_document.uri)) is None:
            return None
        at = getattr(params, "position", None)
        return await worker.run(job, document, *([(at.line, at.character)] if at else []), *more)

    async def ask_quietly(self, *request: Any) -> Any:
        """Do as `ask` does, but give None for a failure, which the diagnostics report already."""
        try:
            return await self.ask(*request)
        except Error:
            return None

    async def check(self, uri: str, document: Document, number: int) -> None:
        """Publish the faults of one version of a document."""
        building = asyncio.ensure_future(self.builder.run(answers.faults, document))
        try:
            if not (await asyncio.wait([building], timeout=SLOW_SECONDS))[0]:
                findings = await self.syntax_errors(document)
                if not building.done() and (findings or uri in self.findings):
                    self.publish(uri, document, number, findings)
            findings = await building
        except Error as error:
            message = f"not fully checked: {error.message} Run pgm check on it."
            note = Finding(((0, 0), (0, 0)), "note", message, [])
            findings = [*await self.syntax_errors(document), note]
        finally:
            building.cancel()
        self.publish(uri, document, number, findings)

    async def syntax_errors(self, document: Document) -> list[Finding]:
        try:
            return await self.parser.run(answers.syntax_errors, document)
        except Error:  # It is too large even to parse, which the full check will say.
            return []

    def publish(self, uri: str, document: Document, number: int, findings: list[Finding]) -> None:
        self.findings[uri] = document, findings
        diagnostics = list(map(_diagnostic, findings))
        self.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics, version=number)
        )


server = Server()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def opened(params: lsp.DidOpenTextDocumentParams) -> None:
    _check_afresh(params.text_document.uri, params.text_document.version)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: lsp.DidChangeTextDocumentParams) -> None:
    _check_afresh(params.text_document.uri, params.text_document.version)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    _stop_checking(uri := params.text_document.uri)
    server.findings.pop(uri, None)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri=uri, diagnostics=[]))


def _check_afresh(uri: str, number: int) -> None:
    _stop_checking(uri)
    if document := server.document(uri):
        server.checks[uri] = asyncio.ensure_future(server.check(uri, document, number))


def _stop_checking(uri: str) -> None:
    if running := server.checks.pop(uri, None):
        running.cancel()


@server.feature(
    lsp.TEXT_DOCUMENT_CODE_ACTION,
    lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix]),
)
async def quick_fixes(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    """Offer the mends of the faults on these lines, if they were found in the text as it is now."""
    uri, asked = params.text_document.uri, params.range
    if running := server.checks.get(uri):
        await asyncio.wait([running], timeout=SLOW_SECONDS)
    document, findings = server.findings.get(uri, (None, []))
    if document != server.document(uri):
        return []
    return [
        lsp.CodeAction(
            title=fix.title,
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[_diagnostic(finding)],
            edit=_edit(uri, fix.changes),
        )
        for finding in findings
        if finding.span[0][0] <= asked.end.line and asked.start.line <= finding.span[1][0]
        for fix in finding.fixes
    ]


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["=", "|"]))
async def complete(params: lsp.CompletionParams) -> lsp.CompletionList | None:
    if (answer := await server.ask_quietly(server.parser, answers.completions, params)) is None:
        return None
    span, found = answer
    # After a table's heading, a menu would take the line break that is typed next.
    if (
        params.context
        and params.context.trigger_character == "="
        and not found.is_after_a_comparison
    ):
        return None
    opening = '"' if found.is_in_quotes else ""  # An editor shows only what matches so far.
    items = [
        lsp.CompletionItem(
            label=choice.text,
            kind=_ICONS[choice.kind][0],
            detail=choice.detail or choice.kind,
            sort_text=f"{number:04}",
            filter_text=opening + unquoted(choice.text),
            text_edit=lsp.TextEdit(range=_range(span), new_text=choice.text),
        )
        for number, choice in enumerate(found.choices)
    ]
    return lsp.CompletionList(is_incomplete=found.is_cut_short, items=items)


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
async def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    _, findings = server.findings.get(params.text_document.uri, (None, []))
    if any(finding.severity == "note" for finding in findings):  # It is too large to build.
        return None
    if (answer := await server.ask_quietly(server.builder, answers.hover, params)) is None:
        return None
    span, text = answer
    contents = lsp.MarkupContent(kind=lsp.MarkupKind.Markdown, value=text)
    return lsp.Hover(contents=contents, range=_range(span))


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
async def definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    span = await server.ask_quietly(server.parser, answers.definition, params)
    return lsp.Location(uri=params.text_document.uri, range=_range(span)) if span else None


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
async def references(params: lsp.ReferenceParams) -> list[lsp.Location]:
    with_definition = params.context.include_declaration
    spans = await server.ask_quietly(server.parser, answers.references, params, with_definition)
    return [lsp.Location(uri=params.text_document.uri, range=_range(each)) for each in spans or ()]


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
async def outline(params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    return [
        lsp.DocumentSymbol(
            name=quote(each.symbol.name),
            kind=_ICONS[each.symbol.kind][1],
            range=_range(span),
            selection_range=_range(span),
        )
        for span, each in await server.ask_quietly(server.parser, answers.outline, params) or ()
    ]


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
async def prepare_rename(params: lsp.PrepareRenameParams) -> lsp.Range | None:
    span = await server.ask_quietly(server.parser, answers.name_at, params)
    return _range(span) if span else None


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
async def rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    uri = params.text_document.uri
    before = server.document(uri)
    try:
        changes = await server.ask(server.builder, answers.rename, params, params.new_name)
        if server.document(uri) != before:
            raise Error("the file has changed in the meantime. Try again.")
    except Error as error:
        message = f"Cannot rename: {error.message}"
        raise JsonRpcException(message, lsp.LSPErrorCodes.RequestFailed.value) from None
    return None if changes is None else _edit(uri, changes)


def _range(span: Span) -> lsp.Range:
    start, end = (lsp.Position(line=line, character=character) for line, character in span)
    return lsp.Range(start=start, end=end)


def _edit(uri: str, changes: list[Change]) -> lsp.WorkspaceEdit:
    edits = [lsp.TextEdit(range=_range(span), new_text=text) for span, text in changes]
    return lsp.WorkspaceEdit(changes={uri: edits})


def _diagnostic(finding: Finding) -> lsp.Diagnostic:
    span, severity, message, _ = finding
    return lsp.Diagnostic(
        range=_range(span), message=printable(message), severity=_SEVERITIES[severity], source="pgm"
    )


def serve() -> None:
    """Serve one editor on standard input and output, until it says to exit or closes them."""
    # The protocol gets streams of its own. Whatever else is printed, by us, a library or a
    # worker, then goes to standard error.
    requests, responses = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    server.builder, server.parser = Worker(), Worker()
    try:
        server.start_io(requests, responses)
    finally:
        server.builder.close()
        server.parser.close()
