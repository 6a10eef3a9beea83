// Bundles the modules in templates/scripts/ as minified classic scripts, since browsers load no modules from file://.
// It prints the scripts as JSON, by name. `python3 dev.py scripts` writes them, and `lint` compares them.
//
// "query_windows" is the evaluator, and "query" the same without window functions, which few pages need. "page" is the
// main script. Each folder of page/ that has an index.js is a further script, which imports the main script's modules
// from it at run time. See page/scripts.js.

import { existsSync, readdirSync } from "node:fs";
import { posix, relative, resolve, sep } from "node:path";
import { build } from "esbuild";

const PAGE = resolve("templates/scripts/page");

async function bundle(folder, options) {
  const { outputFiles: [{ text }], metafile } = await build({
    bundle: true, minify: true, format: "iife", target: "es2022", write: false, metafile: true,
    absWorkingDir: PAGE, ...options,
  });
  const header = `// Generated from templates/scripts/${folder}/ by \`python3 dev.py scripts\`. Do not edit.\n`;
  return { text: header + text, modules: Object.keys(metafile.inputs) };
}

/** Returns a plugin that leaves the main script's modules out of a bundle, and notes which of them it imports. */
function importFromMain(mainModules, imported) {
  const onResolve = ({ path, resolveDir }) => {
    const module = relative(PAGE, resolve(resolveDir, path)).replaceAll(sep, posix.sep);
    if (!mainModules.includes(module)) return undefined;
    imported.add(module);
    return { path: module, external: true };
  };
  return { name: "import-from-main", setup: (hooks) => hooks.onResolve({ filter: /^\./ }, onResolve) };
}

const withoutWindows = {
  name: "without-windows",
  setup: (hooks) => hooks.onLoad({ filter: /windows\.js$/ }, () => ({ contents: "export let evaluateWindow;" })),
};

const scripts = {};
for (const [name, plugins] of [["query", [withoutWindows]], ["query_windows", []]]) {
  scripts[name] = (await bundle("query", { entryPoints: ["../query/worker.js"], plugins })).text;
}
const { modules: mainModules } = await bundle("page", { entryPoints: ["main.js"] });
const imported = new Set();
for (const name of readdirSync(PAGE).filter((each) => existsSync(`${PAGE}/${each}/index.js`))) {
  const { text } = await bundle(`page/${name}`, {
    entryPoints: [`./${name}/index.js`],
    format: "cjs",
    banner: { js: `dmgen.define("${name}",(require,module)=>{` },
    footer: { js: "});" },
    plugins: [importFromMain(mainModules, imported)],
  });
  scripts[name] = text;
}
const sharing = [...imported].sort().map((module, number) =>
  `import * as module${number} from "./${module}"; sharedModules["${module}"] = module${number};`);
const contents = ['import "./main.js"; import { sharedModules } from "./scripts.js";', ...sharing].join("\n");
scripts.page = (await bundle("page", { stdin: { contents, resolveDir: PAGE } })).text;
process.stdout.write(JSON.stringify(scripts));
