# shellcheck shell=bash disable=SC2034
about="the language server in Neovim and VS Code"
tools=(editors release)
inputs=(editors crates/{lint,lsp,model,syntax} src/cli/lsp.rs tests/lsp packaging/build-vsix
    docs/editors.md scripts/check-laptops)
needs_release=true

# VS Code gives up on its extensions when they are slow to start.
check_alone() { scripts/check-laptops editor; }
