// The extension's commands and listeners.

import * as vscode from "vscode";
import { askForLaunch, chooseGpu, launchOfSettings } from "./launch";
import { unlinked } from "./program";
import { type Build, Report } from "./report";
import * as server from "./server";

export function activate({ subscriptions, workspaceState }: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("cuxray reports");
  const report = new Report(log);

  /** Shows the first line of an error, and keeps all of it, as a compiler's is long. */
  const guarded =
    <Args extends unknown[]>(act: (...args: Args) => Promise<void>) =>
    (...args: Args): Promise<void> =>
      act(...args).catch(({ message }: Error) => {
        log.appendLine(message);
        const [first, ...rest] = message.split("\n");
        if (rest.length) log.show(true);
        vscode.window.showErrorMessage(`cuxray: ${unlinked(first)}`);
      });

  const launchOf = (file: vscode.Uri): string => workspaceState.get(file.toString(), launchOfSettings());

  async function open(clicked: unknown, asksForLaunch: boolean): Promise<void> {
    const given = clicked instanceof vscode.Uri && clicked.scheme === "file" ? clicked : undefined;
    const shown = given ? undefined : report.focused;
    const file = given ?? shown?.file ?? (await activeFile());
    if (!file) return;
    const launch = asksForLaunch ? await askForLaunch(launchOf(file)) : launchOf(file);
    if (launch === undefined) return;
    if (asksForLaunch) await workspaceState.update(file.toString(), launch || undefined);
    await vscode.workspace.textDocuments.find((it) => it.isDirty && it.uri.toString() === file.toString())?.save();
    await report.open({ file, launch, build: shown?.build });
  }

  /** A click on what the server shows above a kernel. Triton records its own launch. */
  async function openBuild(build: Build): Promise<void> {
    const file = vscode.Uri.parse(build.uri);
    const isPython = vscode.window.activeTextEditor?.document.languageId === "python";
    await report.open({ file, build, launch: isPython ? "" : launchOf(file) });
  }

  const commands = {
    openReport: guarded((clicked: unknown) => open(clicked, false)),
    openWithLaunch: guarded((clicked: unknown) => open(clicked, true)),
    openBuild: guarded(openBuild),
    chooseGpu: guarded(chooseGpu),
    restart: guarded(server.restart),
  };
  const startIfNeeded = guarded(server.startIfNeeded);
  subscriptions.push(
    log,
    report,
    ...Object.entries(commands).map(([name, act]) => vscode.commands.registerCommand(`cuxray.${name}`, act)),
    vscode.workspace.onDidOpenTextDocument((document) => startIfNeeded([document])),
    vscode.workspace.onDidSaveTextDocument((document) => startIfNeeded([document])),
    vscode.workspace.onDidChangeConfiguration(
      guarded(async (change: vscode.ConfigurationChangeEvent) => {
        if (change.affectsConfiguration("cuxray.path")) await server.restart();
        if (change.affectsConfiguration("cuxray.device")) await report.reopen();
      }),
    ),
  );
  startIfNeeded(vscode.workspace.textDocuments);
}

export const deactivate = server.stop;

/** A tab may hold a binary, which is no text editor. With no such file in front, the user picks one. */
async function activeFile(): Promise<vscode.Uri | undefined> {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const file = input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom ? input.uri : undefined;
  const hasKernels = /\.(cu|ptx|sass|cubin|fatbin|o|obj|a|lib|dll|pyd|whl|so(\.\d+)*)$/i;
  if (file?.scheme === "file" && hasKernels.test(file.path)) return file;
  return (await vscode.window.showOpenDialog({ title: "A source file, cubin, library or program" }))?.[0];
}
