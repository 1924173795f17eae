import tseslint from "typescript-eslint";

const files = ["holdpoint.js", "grant.js"];

export default [
  { ignores: ["types"] },
  ...tseslint.configs.strict,
  ...tseslint.configs.strictTypeChecked.map((config) => ({ ...config, files })),
  { files, languageOptions: { parserOptions: { projectService: true } } },
];
