import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    files: ["internal/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-implied-eval": "error",
      "prefer-const": "error",
      // Text from tools and pages must stay text.
      "no-restricted-syntax": ["error", "AssignmentExpression[left.property.name=/^(inner|outer)HTML$/]", "CallExpression[callee.property.name='insertAdjacentHTML']"],
    },
  },
];
