// The page of `cuxray report`, in a panel.

import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { flags } from "./launch";
import { run, settings } from "./program";

/** What the server says of a kernel whose figures were clicked. */
export interface Build {
  uri: string;
  /** A regex for the kernel and its other instances. */
  kernels: string;
  name: string;
  arch: string;
}

export interface Subject {
  file: vscode.Uri;
  launch: string;
  build?: Build;
}

/** The page's own policy lets it load nothing, and it is given no way to reach the editor. */
const OPTIONS = { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true, enableFindWidget: true };

const isSource = (file: vscode.Uri): boolean => /\.cu$/i.test(file.fsPath);

/** Opens the page at the kernel and GPU, in the editor's theme, and without the styles that VS Code gives a panel. */
function forPanel(html: string, { build }: Subject): string {
  const { Light, HighContrastLight } = vscode.ColorThemeKind;
  const theme = [Light, HighContrastLight].includes(vscode.window.activeColorTheme.kind) ? "light" : "dark";
  const gpu = settings().get("device", "");
  const params = new URLSearchParams({ ...(build && { name: build.name, arch: build.arch }), gpu, theme });
  const reset = "<style>@layer reset { body, a, code, kbd { all: revert } }</style>";
  return html.replace(/<html ([^>]*)>/, `<html data-address="#${build ? "kernel" : ""}?${params}" $1>${reset}`);
}

export class Report {
  private panel?: vscode.WebviewPanel;
  private subject?: Subject;
  private running?: AbortController;

  constructor(private readonly log: vscode.OutputChannel) {}

  /** What the panel shows, if it has the focus. */
  get focused(): Subject | undefined {
    return this.panel?.active ? this.subject : undefined;
  }

  async open(subject: Subject, takesFocus = true): Promise<void> {
    // A folder's compile_commands.json can have nvcc run any program.
    if (isSource(subject.file) && !vscode.workspace.isTrusted) {
      throw new Error("A .cu file is compiled only in a folder that you trust. Its builds can be opened.");
    }
    const html = await this.make(subject);
    if (html === undefined) return;
    if (!this.panel) {
      this.panel = vscode.window.createWebviewPanel("cuxray.report", "", vscode.ViewColumn.Beside, OPTIONS);
      this.panel.onDidDispose(() => {
        this.panel = undefined;
        this.running?.abort();
      });
    }
    this.subject = subject;
    this.panel.title = `Report of ${basename(subject.file.fsPath)}`;
    this.panel.webview.html = forPanel(html, subject);
    if (takesFocus) this.panel.reveal();
  }

  async reopen(): Promise<void> {
    if (this.panel && this.subject) await this.open(this.subject, false);
  }

  dispose(): void {
    this.running?.abort();
    this.panel?.dispose();
  }

  /** Nothing if it was cancelled, or a later request has taken its place. */
  private async make({ file, launch, build }: Subject): Promise<string | undefined> {
    this.running?.abort();
    const running = new AbortController();
    this.running = running;
    const device = settings().get<string>("device");
    const root = vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? dirname(file.fsPath);
    const args = ["report", "--format=html", `--source-root=${root}`, ...flags(launch)];
    if (device) args.push(`--device=${device}`);
    if (build) args.push(`--kernel=${build.kernels}`);
    const title = isSource(file) ? "Compiling the kernels" : "Reading the kernels";
    const progress = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    try {
      const { stdout, stderr } = await vscode.window.withProgress(progress, (_, token) => {
        token.onCancellationRequested(() => running.abort());
        return run([...args, "--", file.fsPath], running.signal);
      });
      if (stderr) {
        this.log.append(stderr);
        this.log.show(true);
      }
      return stdout;
    } catch (error) {
      if (!running.signal.aborted) throw error;
    }
  }
}
