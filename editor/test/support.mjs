// Installs the extension in code-server, and opens a small workspace of fixtures in headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "cuxray-editor-"));
export const workspace = join(scratch, "work");

export function write(path, content, options) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, options);
}

export const fixture = (name) => readFileSync(join(root, "fixtures/page", name));

const userSettings = {
  "cuxray.path": resolve(root, process.env.CUXRAY ?? "target/debug/cuxray"),
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "window.autoDetectColorScheme": true,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};
write(join(scratch, "data/User/settings.json"), JSON.stringify(userSettings));
write(join(scratch, "data/Machine/settings.json"), JSON.stringify(userSettings));

// With a home of its own and no gallery, it reads nothing of the user's and asks no other host.
const env = { PATH: process.env.PATH, HOME: scratch, EXTENSIONS_GALLERY: "{}" };
const folders = ["--user-data-dir", join(scratch, "data"), "--extensions-dir", join(scratch, "extensions")];
const offline = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];

let server;
let browser;

function stopServer() {
  // The group has the extension host and the language server too.
  if (server) process.kill(-server.pid, "SIGKILL");
  server = undefined;
}
process.on("exit", stopServer);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
after(async () => {
  await browser?.close();
  stopServer();
  rmSync(scratch, { recursive: true, maxRetries: 5 });
});

export async function openEditor() {
  execFileSync("code-server", [...folders, "--install-extension", join(root, "editor/dist/cuxray.vsix")], { env });
  const args = [...folders, ...offline, "--auth", "none", "--bind-addr", "127.0.0.1:0"];
  server = spawn("code-server", args, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  const lines = createInterface(server.stdout);
  const listening = new Promise((found) =>
    lines.on("line", (line) => /listening on http/.test(line) && found(/http:\S+/.exec(line)[0])),
  );
  const url = await Promise.race([listening, once(server, "exit").then(() => undefined)]);
  if (!url) throw new Error("code-server ended before it listened");

  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const page = await browser.newPage({ viewport: { width: 1500, height: 850 } });
  page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 90_000));
  await page.goto(`${url}?folder=${encodeURIComponent(workspace)}`);
  return page;
}

/** Keeps a picture in the folder that SCREENSHOTS names, if it names one. */
export async function picture(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}
