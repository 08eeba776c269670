import js from '@eslint/js'
import typescript from 'typescript-eslint'

const inTests = ['Buffer', 'document', 'fetch', 'getComputedStyle', 'process', 'URL', 'window']

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  { files: ['tests/*'], languageOptions: { globals: Object.fromEntries(inTests.map((name) => [name, 'readonly'])) } },
]
