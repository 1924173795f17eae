import tseslint from "typescript-eslint";

export default [
  { ignores: ["types"] },
  ...tseslint.configs.strict,
  ...tseslint.configs.strictTypeChecked.map((config) => ({ ...config, files: ["holdpoint.js"] })),
  { files: ["holdpoint.js"], languageOptions: { parserOptions: { projectService: true } } },
];
