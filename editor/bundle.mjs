// Bundles the extension into dist/, beside the licences of all that goes into it.

import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  external: ["vscode"],
  platform: "node",
  target: "node20",
  bundle: true,
  minify: true,
  metafile: true,
});

const packages = new Set(Object.keys(metafile.inputs).flatMap((it) => /^.*node_modules\/[^/]+/.exec(it) ?? []));
const licences = [...packages].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
});
writeFileSync("dist/third-party.txt", licences.join("\n\n"));
copyFileSync("../LICENSE", "dist/license.txt");
