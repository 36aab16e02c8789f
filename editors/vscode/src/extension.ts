// Starts `alloy-host lsp`, which does all the work.

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

// A template's findings depend on its role's variables too.
const WATCHED = "**/{*.alloy,*.j2,*.yml,*.yaml,alloy-host.toml}";
const DOCUMENTS = [
  ...["file", "untitled"].flatMap((scheme) => ["alloy", "alloy-jinja"].map((language) => ({ scheme, language }))),
  // An extension for Ansible or Jinja may have claimed the file for its own language.
  { scheme: "file", pattern: "**/*.alloy.{j2,jinja,jinja2}" },
];

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const files = vscode.workspace.createFileSystemWatcher(WATCHED);
  const output = vscode.window.createOutputChannel("alloy-host");
  const restart = async (): Promise<void> => {
    await deactivate();
    client = new LanguageClient(
      "alloyHost",
      "alloy-host",
      { command: program(context), args: ["lsp"] },
      {
        documentSelector: DOCUMENTS,
        synchronize: { fileEvents: files },
        outputChannel: output,
      },
    );
    await client.start();
  };
  context.subscriptions.push(
    files,
    output,
    vscode.commands.registerCommand("alloyHost.restart", restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("alloyHost.path")) await restart();
    }),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}

function program(context: vscode.ExtensionContext): string {
  const chosen = vscode.workspace.getConfiguration("alloyHost").get("path", "");
  const bundled = process.platform === "win32" ? "bin/alloy-host.exe" : "bin/alloy-host";
  return chosen || context.asAbsolutePath(bundled);
}
