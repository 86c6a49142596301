"""The language server, which `pgm lsp` runs for an editor."""
