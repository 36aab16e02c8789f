-- Drives Neovim's own LSP client. Arguments: the checkout, a scenario and a position encoding.
local root, scenario, encoding = unpack(arg)
local WAIT = 20000

local manual = table.concat(vim.fn.readfile(root .. "/docs/editors.md"), "\n")
assert(load(manual:match("```lua\n(.-)```")))()
vim.lsp.config("alloy_host", {
  capabilities = { general = { positionEncodings = { encoding } } },
  flags = { debounce_text_changes = 0 },
})

local editor = {}

local function client()
  return vim.lsp.get_clients({ bufnr = 0 })[1]
end

function editor.same(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s, got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function editor.has(text, piece)
  if not text:find(piece, 1, true) then
    error(("%q is not in %q"):format(piece, text), 2)
  end
end

function editor.write(name, text)
  vim.fn.mkdir(vim.fs.dirname(name), "p")
  vim.fn.writefile(vim.split(text, "\n"), name)
end

function editor.open(name, text)
  if text then
    editor.write(name, text)
  end
  vim.cmd.edit(name)
  assert(vim.wait(WAIT, function() return client() ~= nil and client().initialized end, 5), "no server")
  editor.same(client().offset_encoding, encoding)
end

function editor.text(name)
  local buffer = name and vim.fn.bufnr(name) or 0
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

-- The row and the byte, both from 0, at which `piece` first stands.
local function find(piece)
  local start = assert(editor.text():find(piece, 1, true), piece)
  local lines = vim.split(editor.text():sub(1, start - 1), "\n")
  return #lines - 1, #lines[#lines]
end

function editor.replace(piece, text)
  local row, byte = find(piece)
  vim.api.nvim_buf_set_text(0, row, byte, row, byte + #piece, vim.split(text, "\n"))
end

-- The place of `|` in `marked`, which is a piece of the buffer but for that mark.
function editor.at(marked, more)
  local row, byte = find((marked:gsub("|", "")))
  local line = vim.api.nvim_buf_get_lines(0, row, row + 1, true)[1]
  local character = vim.str_utfindex(line, encoding, byte + marked:find("|", 1, true) - 1)
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = row, character = character } }
  return vim.tbl_extend("error", params, more or {})
end

-- The result, or else nil and the error's message.
function editor.ask(method, params)
  local response = assert(client():request_sync(method, params, WAIT, 0))
  return response.result, response.err and response.err.message
end

function editor.apply(edit)
  vim.lsp.util.apply_workspace_edit(edit, encoding)
end

function editor.apply_here(edits)
  vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), encoding)
end

-- Waits until the errors of a buffer are `expected`, each as its code and the text that it marks.
function editor.errors(expected, name)
  local buffer = name and vim.fn.bufnr(name) or 0
  local function shown()
    return vim.tbl_map(function(found)
      local read, marked = pcall(vim.api.nvim_buf_get_text, buffer, found.lnum, found.col, found.end_lnum, found.end_col, {})
      return found.code .. " " .. (read and marked[1] or "?")
    end, vim.diagnostic.get(buffer, { severity = vim.diagnostic.severity.ERROR }))
  end
  vim.wait(WAIT, function() return vim.deep_equal(shown(), expected) end, 5)
  editor.same(shown(), expected)
end

-- Waits until Neovim's own semantic tokens are `expected`, each as its type and its text.
function editor.colours(expected)
  local function shown()
    local all = {}
    for row, line in ipairs(vim.split(editor.text(), "\n")) do
      for byte = 0, #line - 1 do
        for _, token in ipairs(vim.lsp.semantic_tokens.get_at_pos(0, row - 1, byte) or {}) do
          if token.start_col == byte then
            table.insert(all, token.type .. " " .. line:sub(byte + 1, token.end_col))
          end
        end
      end
    end
    return all
  end
  vim.wait(WAIT, function() return #shown() > 0 end, 5)
  editor.same(shown(), expected)
end

-- Each location as its file and the text that it marks, with the line counted from 1.
function editor.places(locations)
  return vim.tbl_map(function(item)
    return ("%s:%d %s"):format(vim.fs.basename(item.filename), item.lnum, item.text:sub(item.col, item.end_col - 1))
  end, vim.lsp.util.locations_to_items(locations, encoding))
end

-- The completions by their labels, and the labels in the order that an editor shows.
function editor.complete(marked)
  local items, by_label = editor.ask("textDocument/completion", editor.at(marked)), {}
  table.sort(items, function(one, other) return one.sortText < other.sortText end)
  for _, item in ipairs(items) do
    by_label[item.label] = item
  end
  return by_label, vim.tbl_map(function(item) return item.label end, items)
end

dofile(root .. "/tests/lsp/scenarios.lua")[scenario](editor)
