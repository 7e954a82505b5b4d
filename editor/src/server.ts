// Starts `cuxray lsp`, once a file with device code is open.

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { folder, program, run, settings } from "./program";

const documentSelector = ["cuda-cpp", "cuda", "cpp", "c", "python"].map((language) => ({ scheme: "file", language }));

let client: Promise<LanguageClient> | undefined;

/** Most C++ and Python projects have none, and need no search for builds. */
const hasDeviceCode = (document: vscode.TextDocument): boolean =>
  vscode.languages.match(documentSelector, document) > 0 &&
  (document.languageId.startsWith("cuda") ||
    /__global__|__device__|_DEVICE\b|\b(?:triton|gluon|cuda|cute)\.(?:jit|kernel)\b/.test(document.getText()));

async function start(): Promise<LanguageClient> {
  // The Python package of the same name has no server, and the client's own error would not say so.
  await run(["lsp", "--help"]);
  const started = new LanguageClient(
    "cuxray",
    { command: program(), args: ["lsp"], options: { cwd: folder } },
    { documentSelector, initializationOptions: settings, synchronize: { configurationSection: "cuxray" } },
  );
  await started.start();
  return started;
}

export async function startIfNeeded(documents: readonly vscode.TextDocument[]): Promise<void> {
  if (!client && documents.some(hasDeviceCode)) {
    client = start();
    await client;
  }
}

export async function stop(): Promise<void> {
  // One that failed to start has said so already.
  const running = client?.catch(() => undefined);
  client = undefined;
  await (await running)?.dispose();
}

export async function restart(): Promise<void> {
  await stop();
  await startIfNeeded(vscode.workspace.textDocuments);
}
