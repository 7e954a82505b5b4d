// Runs the cuxray program.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";

/** Windows looks for a program in the current folder first, so that must not be the workspace. */
export const folder = __dirname;

export const settings = (): vscode.WorkspaceConfiguration => vscode.workspace.getConfiguration("cuxray");

/** The setting's scope is `machine`, so no workspace can choose it. */
export const program = (): string => settings().get<string>("path") || "cuxray";

/** Gives its output and its warnings, or throws what it said. */
export async function run(args: string[], signal?: AbortSignal): Promise<{ stdout: string; stderr: string }> {
  try {
    return await promisify(execFile)(program(), args, { cwd: folder, maxBuffer: 256 << 20, signal });
  } catch (error) {
    const { code, stderr, message } = error as { code?: string | number; stderr?: string; message: string };
    const missing = `${program()} was not found. Install cuxray, or name it in the setting cuxray.path.`;
    throw new Error(code === "ENOENT" ? missing : stderr?.trim() || message);
  }
}

/** A notification would make a link of `[text](target)`, and names in binaries can be anything. */
export const unlinked = (text: string): string => text.replaceAll("](", "] (");
