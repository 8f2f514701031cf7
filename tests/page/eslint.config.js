import js from "@eslint/js";

const markupProperties = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      // The type checker knows the browser's and Node's globals, and finds undefined names.
      "no-undef": "off",
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...markupProperties.map((property) => ({
          property,
          message: "Use text nodes; strings must not be parsed as markup.",
        })),
      ],
    },
  },
];
