// Asks for a launch and a GPU.

import * as vscode from "vscode";
import { run, settings } from "./program";

const PART = /^(threads|grid|smem-dynamic|carveout|arg|regs|smem)=\S+$/;

const parts = (launch: string): string[] => launch.split(/\s+/).filter(Boolean);

/** A launch is written as `threads=32,8 smem-dynamic=1024`. Only these flags can come of it. */
export const flags = (launch: string): string[] => parts(launch).flatMap((it) => (PART.test(it) ? `--${it}` : []));

export function launchOfSettings(): string {
  const names = { threads: "threads", grid: "grid", smemDynamic: "smem-dynamic" };
  const given = Object.entries(names).map(([key, name]) => `${name}=${settings().get(key) ?? ""}`.replace(/\s/g, ""));
  return given.filter((it) => PART.test(it)).join(" ");
}

export async function askForLaunch(value: string): Promise<string | undefined> {
  const example = "threads=32,8 grid=1024 smem-dynamic=16384";
  return vscode.window.showInputBox({
    title: "The launch",
    prompt: `For example ${example}. The others are carveout, arg, and for .sass text regs and smem.`,
    value,
    validateInput(launch) {
      const wrong = parts(launch).find((it) => !PART.test(it));
      return wrong && `Write each part as in ${example}.`;
    },
  });
}

export async function chooseGpu(): Promise<void> {
  const query = "select name as label, name as device, arch as description from gpus order by sm, name";
  const choices: (vscode.QuickPickItem & { device: string })[] = [
    { label: "As built", device: "", description: "each build's own target" },
    { label: "This machine's", device: "auto", description: "as nvidia-smi lists it" },
    ...JSON.parse((await run(["sql", query, "--json"])).stdout),
  ];
  const choice = await vscode.window.showQuickPick(choices, { title: "The GPU", matchOnDescription: true });
  // Where it is set already, since the workspace's value would hide the user's.
  const isGlobal = settings().inspect("device")?.workspaceValue === undefined;
  if (choice) await settings().update("device", choice.device, isGlobal);
}
