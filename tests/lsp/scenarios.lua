-- The crab is two units in UTF-16 and four in UTF-8, so a column after it shows a wrong count.
local SINKS = [[
/* 🦀 */ prometheus.remote_write "büro" { }

loki.echo "logs" { }]]

local SCRAPE = [[
prometheus.scrape "app" {
	targets    = []
	forward_to = /* 🦀 */ [prometheus.remote_write.büro.receiver]
}]]

local MODULE = [[
declare "relay" {
	argument "sinks" { }

	export "out" {
		value = argument.sinks.value
	}
}]]

local USER = [[
import.file "lib" {
	filename = file.path_join(module_path, "lib")
}

lib.relay "a" {
	sinks = []
}

lib.relay "b" {
	sinks = lib.relay.a.out
}]]

local function from_windows(text)
  return "\u{feff}" .. text:gsub("\n", "\r\n") .. "\r"
end

local scenarios = {}

function scenarios.diagnostics_follow_the_typing(editor)
  editor.write("sinks.alloy", SINKS)
  editor.open("a.alloy", "logging { }\n" .. SCRAPE)
  editor.replace("targets    = []", 'targets = []\n/* 🦀é */ scrape_interval = "1d"')
  editor.errors({ 'invalid-duration "1d"' })
  editor.replace("logging { }", "logging {\nlevl = /* 🦀 */ }")
  editor.errors({ "syntax }", 'invalid-duration "1d"' })
  editor.replace("= /* 🦀 */ }", '= "info" }')
  editor.errors({ "unknown-argument levl", 'invalid-duration "1d"' })
  editor.replace("levl", "level")
  editor.replace("1d", "24h")
  editor.errors({})
end

function scenarios.a_directory_is_one_config(editor)
  editor.write("sinks.alloy", SINKS)
  editor.open("scrape.alloy", (SCRAPE:gsub("%[%]", '[]\nscrape_interval = "1d"')))
  editor.errors({ 'invalid-duration "1d"' })
  editor.replace("1d", "1h")
  editor.open("sinks.alloy")
  editor.replace("büro", "unsaved")
  editor.errors({ "unknown-reference prometheus.remote_write.büro.receiver" }, "scrape.alloy")
  vim.cmd("bwipeout!")
  editor.errors({}, "scrape.alloy")
end

function scenarios.settings_and_silencers_apply(editor)
  editor.write("alloy-host.toml", "[lint]\neach_file = maybe")
  editor.write("sinks.alloy", SINKS)
  editor.open("a.alloy", "logging { }\n" .. SCRAPE)
  editor.errors({ "invalid-settings " })
  editor.write("alloy-host.toml", "[lint]\neach_file = true")
  vim.cmd.write()
  editor.errors({ "unknown-reference prometheus.remote_write.büro.receiver" })
  editor.replace("receiver]", "receiver] // alloy-host: ignore unknown-reference")
  editor.errors({})
  editor.replace("logging { }", "logging { level = }")
  editor.errors({ "syntax }" })
end

function scenarios.completion_offers_components_and_arguments(editor)
  editor.open("a.alloy", 'declare "mine" {\nargument "a" { }\nargu\n}\n// prom\nprometheus.sc\n' ..
    'prometheus.remote_write "w" {\nendpoint {\nname = "n"\n/* 🦀 */\nre\n' .. SCRAPE)
  local items = editor.complete("prometheus.sc|")
  editor.same(items["prometheus.scrape"].textEdit.newText,
    'prometheus.scrape "${1:default}" {\n\ttargets = $2\n\tforward_to = [$3]\n}')
  editor.same(items["prometheus.scrape"].textEdit.range.start.character, 0)
  editor.has(items.mine.textEdit.newText, "a = $2")
  assert(items.logging and not items.argument)

  items = editor.complete("argu|\n}")
  assert(items.argument and not items.logging)
  editor.same(editor.complete("// prom|"), {})

  editor.replace("/* 🦀 */", "zz")
  local unclosed, order = editor.complete("zz|")
  editor.same(order[1], "url")
  assert(unclosed.basic_auth and not unclosed.name and not unclosed.targets)
end

function scenarios.completion_offers_values_that_fit(editor)
  editor.write("sinks.alloy", SINKS .. '\nlocal.file "f" { }\ndiscovery.dns "d" { }\nremote.vault "v" { }')
  editor.open("a.alloy", 'logging {\nlevel = "\n}\nloki.relabel "r" {\nrule {\naction = "🦀" // ra\n}\n}\n' ..
    'prometheus.scrape "s" {\ntargets = array.concat(disc)\nhonor_labels = \nforward_to = /* 🦀 */ [prometheus.\n}')
  local items, labels = editor.complete("[prometheus.|")
  editor.same(labels, { "prometheus.remote_write.büro.receiver" })
  editor.apply_here({ items[labels[1]].textEdit })
  editor.has(editor.text(), "/* 🦀 */ [prometheus.remote_write.büro.receiver\n")

  items = editor.complete("(disc|)")
  assert(items["discovery.dns.d.targets"] and not items["local.file.f.content"] and not items["sys.env"])
  assert(editor.complete("honor_labels = |")["true"])
  assert(editor.complete('level = "|').debug)
  assert(editor.complete('action = "|🦀').labeldrop)
end

function scenarios.hover_gives_type_default_and_link(editor)
  editor.open("a.alloy", SINKS .. "\n" .. SCRAPE:gsub("%[%]", '[]\n/* 🦀 */ scrape_timeout = sys.env("T")'))
  local function hover(marked)
    return editor.ask("textDocument/hover", editor.at(marked)).contents.value
  end
  editor.has(hover("|scrape_timeout"), "duration, optional")
  editor.has(hover("scrape_timeout|"), 'Default: `"10s"`')
  editor.has(hover("prometheus.scr|ape"), "/reference/components/prometheus/prometheus.scrape/)")
  editor.has(hover("büro.rec|eiver"), "Prometheus receiver")
  editor.has(hover("sys.e|nv"), "(string) -> string")
  editor.same(editor.ask("textDocument/hover", editor.at('"|T"')), nil)
end

function scenarios.definitions_and_references_cross_files(editor)
  editor.write("sinks.alloy", SINKS)
  editor.write("lib/relay.alloy", MODULE)
  editor.open("a.alloy", SCRAPE .. "\n" .. USER)
  local function definition(marked)
    return editor.places(editor.ask("textDocument/definition", editor.at(marked)))
  end
  editor.same(definition("[prome|theus"), { "sinks.alloy:1 büro" })
  editor.same(definition("lib.re|lay"), { "relay.alloy:1 relay" })
  editor.same(definition("a.o|ut"), { "relay.alloy:4 out" })
  editor.same(definition("sin|ks = []"), { "relay.alloy:2 sinks" })

  editor.open("sinks.alloy")
  local function references(all)
    local params = editor.at('"bü|ro"', { context = { includeDeclaration = all } })
    return editor.places(editor.ask("textDocument/references", params))
  end
  editor.same(references(false), { "a.alloy:3 büro" })
  editor.same(references(true), { "a.alloy:3 büro", "sinks.alloy:1 büro" })
end

function scenarios.rename_changes_every_use_or_none(editor)
  editor.write("sinks.alloy", from_windows(SINKS .. '\nprometheus.remote_write "taken" { }'))
  editor.open("a.alloy", SCRAPE .. "\n// büro")
  local function rename(name)
    return editor.ask("textDocument/rename", editor.at(".bü|ro", { newName = name }))
  end
  editor.has(select(2, rename("a-b")), "only letters")
  editor.has(select(2, rename("taken")), "already")
  editor.replace("// büro", "# büro")
  editor.has(select(2, rename("café")), "syntax")
  editor.replace("# büro", "// büro")

  editor.apply(rename("café"))
  editor.same(editor.text(), SCRAPE:gsub("büro", "café") .. "\n// büro")
  editor.has(editor.text("sinks.alloy"), '/* 🦀 */ prometheus.remote_write "café" { }')
end

function scenarios.rename_follows_modules(editor)
  editor.write("lib/relay.alloy", from_windows(MODULE))
  editor.open("a.alloy", USER)
  local function rename(marked, name)
    return editor.ask("textDocument/rename", editor.at(marked, { newName = name }))
  end
  editor.has(select(2, rename('"li|b" {', "loki")), "hide")
  editor.apply(rename("lib.re|lay", "pipe"))
  editor.has(select(2, rename("a.o|ut", "result")), "save")
  vim.cmd("wall")
  editor.apply(rename("a.o|ut", "result"))
  vim.cmd("wall")
  editor.apply(rename("sin|ks = []", "to"))
  vim.cmd("wall")
  editor.apply(rename('"li|b" {', "ours"))
  local function renamed(text)
    return (text:gsub("relay", "pipe"):gsub("out", "result"):gsub("sinks", "to"):gsub("lib%.", "ours."):gsub('"lib" ', '"ours" '))
  end
  editor.same(editor.text(), renamed(USER))
  editor.same(editor.text("relay.alloy"), renamed(MODULE))
end

function scenarios.tokens_colour_the_file(editor)
  editor.open("a.alloy", '/* 🦀\n\né */ a.b "c" {\n\td = sys.env(`é\nf`) + g /* h */ .i\n\tj = {k = !true, l = 1}\n\tm =\n}')
  editor.colours({
    "comment /* 🦀", "comment é */", "type a.b", 'string "c"', "property d", "function sys.env", "string `é", "string f`",
    "operator +", "variable g", "comment /* h */", "variable i", "property j", "property k", "operator !", "keyword true",
    "property l", "number 1", "property m",
  })
end

function scenarios.symbols_outline_the_file(editor)
  editor.write("sinks.alloy", SINKS)
  editor.open("a.alloy", MODULE .. "\nhalf written")
  local outline = editor.ask("textDocument/documentSymbol", editor.at("|declare"))
  editor.same({ #outline, outline[1].name }, { 1, 'declare "relay"' })
  editor.same(outline[1].children[2].children[1].name, "value")
  local found = editor.ask("workspace/symbol", { query = "writeBÜ" })
  editor.same(editor.places({ found[1].location, found[2] }), { 'sinks.alloy:1 prometheus.remote_write "büro"' })
end

function scenarios.formatting_and_fixes_edit_the_buffer(editor)
  editor.open("a.alloy", 'prometheus.scrape "s" {\ntargets=[]\nforward_too=[]\n/* 🦀 */ scrape_interval="1d"\n# é\n}')
  local function fix(marked)
    local params = editor.at(marked, { context = { diagnostics = {} } })
    params.range = { start = params.position, ["end"] = params.position }
    local action = editor.ask("textDocument/codeAction", params)[1]
    editor.apply(action.edit)
    return action.title
  end
  local broken = editor.text()
  vim.lsp.buf.format({ timeout_ms = 20000 })
  editor.same(editor.text(), broken)

  editor.same(fix("|# é"), "Change to `//`")
  editor.same(fix("|1d"), 'Change to `"24h"`')
  editor.same(fix("|forward_too"), "Change to `forward_to`")
  vim.lsp.buf.format({ timeout_ms = 20000 })
  editor.same(editor.text(),
    'prometheus.scrape "s" {\n\ttargets    = []\n\tforward_to = []\n\t/* 🦀 */ scrape_interval = "24h"\n\t// é\n}')
end

return scenarios
