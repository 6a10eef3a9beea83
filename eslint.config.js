import js from "@eslint/js";
import globals from "globals";

// These modules must run in Node as well as in a browser, so they get no DOM globals and import no DOM module.
const LOGIC = ["templates/scripts/*/logic/*.js", "dmgen/server/assets/text.js"];
const QUERY = "templates/scripts/query/*.js";

export default [
  // Everything at the top level but the source folders, and the generated bundle.
  { ignores: ["*/", "!benchmarks/", "!dmgen/", "!templates/", "!tests/", "**/*.min.js"] },
  js.configs.recommended,
  {
    files: ["templates/scripts/**/*.js", "dmgen/server/assets/*.js"],
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-sequences": ["error", { allowInParentheses: false }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  {
    files: ["templates/scripts/**/*.js", "dmgen/server/assets/*.js"],
    ignores: [...LOGIC, QUERY],
    languageOptions: { globals: globals.browser },
  },
  {
    files: LOGIC,
    languageOptions: { globals: globals["shared-node-browser"] },
    rules: { "no-restricted-imports": ["error", { patterns: ["../*"] }] },
  },
  {
    files: [QUERY],
    languageOptions: { globals: globals["shared-node-browser"] },
    rules: { "no-restricted-imports": ["error", { patterns: ["../page/*.js"] }] },
  },
  { files: ["templates/scripts/query/worker.js"], languageOptions: { globals: globals.worker } },
  { files: ["dmgen/server/assets/theme.js"], languageOptions: { sourceType: "script" } },
  { files: ["bundle_scripts.js", "tests/**/*.js"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["benchmarks/**/*.{js,mjs}"], languageOptions: { globals: { ...globals.browser, ...globals.node } } },
];
