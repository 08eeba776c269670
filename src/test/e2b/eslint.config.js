import js from '@eslint/js'

const globals = ['Blob', 'Buffer', 'fetch', 'FormData', 'process', 'Response', 'TextDecoder']

export default [
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, 'readonly'])) } },
]
