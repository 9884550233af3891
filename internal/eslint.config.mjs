import js from '@eslint/js'
import globals from 'globals'

// Patterns are relative to the top of the checkout, where `make lint` runs.
const browser = ['internal/ui/web/assets/**/*.js']

export default [
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: browser, languageOptions: { globals: globals.nodeBuiltin } },
  { files: browser, languageOptions: { globals: globals.browser } },
]
