// Runs cells in Node.js's global scope, as a debugger's console does. piped.py has the protocol, here on descriptor 3.
import { getRandomValues, randomInt, randomUUID } from 'node:crypto'
import { Session } from 'node:inspector'
import module from 'node:module'
import { Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { setImmediate } from 'node:timers/promises'
import { URL, fileURLToPath } from 'node:url'
import { inspect } from 'node:util'
import { runInThisContext } from 'node:vm'
import { parse } from 'acorn'
import * as walk from 'acorn-walk'

const channel = new Socket({ fd: 3 })
const session = new Session()
const hooks = {}
const HOOKS = 'globalThis[Symbol.for("firepit")]'
const { stringify } = JSON
const send = (type, content) => channel.write(stringify({ type, ...content }) + '\n')

// Only a module may import, and a cell is none.
function withImportsAsCalls(code) {
  const edits = []
  const replace = ({ start }, end, text) => edits.push({ start, end, text })
  let tree
  try {
    tree = parse(code, { ecmaVersion: 'latest', allowAwaitOutsideFunction: true, allowImportExportEverywhere: true })
  } catch {
    // V8 will say what is wrong.
    return code
  }
  walk.simple(tree, {
    ImportExpression: (node) => replace(node, node.start + 'import'.length, `${HOOKS}.load`),
    ImportDeclaration(node) {
      const loaded = `(await ${HOOKS}.load(${node.source.raw}))`
      const bindings = node.specifiers.map(({ type, local, imported }) => {
        const member = stringify(imported?.name ?? imported?.value ?? 'default')
        return `${local.name} = ${loaded}${type === 'ImportNamespaceSpecifier' ? '' : `[${member}]`}`
      })
      replace(node, node.end, bindings.length ? `const ${bindings.join(', ')};` : `void ${loaded};`)
    },
  })
  edits.sort((a, b) => b.start - a.start)
  return edits.reduce((edited, { start, end, text }) => edited.slice(0, start) + text + edited.slice(end), code)
}

// Stripping keeps each line where it was, for tracebacks. Only enums, namespaces and the like need more.
function withoutTypes(code) {
  try {
    return module.stripTypeScriptTypes(code)
  } catch (thrown) {
    if (thrown.code !== 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX') throw thrown
    return module.stripTypeScriptTypes(code, { mode: 'transform' })
  }
}

// The inspector gives only a handle, though the value is in this very process.
function valueOf({ objectId, value, unserializableValue }) {
  if (!objectId) {
    return unserializableValue ? runInThisContext(unserializableValue) : value
  }
  const functionDeclaration = `function () { 'use strict'; ${HOOKS}.value = this }`
  session.post('Runtime.callFunctionOn', { objectId, functionDeclaration })
  session.post('Runtime.releaseObjectGroup', { objectGroup: 'cell' })
  return hooks.value
}

function evaluate(code) {
  return new Promise((resolve, reject) => {
    const expression = withImportsAsCalls(code) + '\n//# sourceURL=cell'
    const options = { expression, replMode: true, awaitPromise: true, objectGroup: 'cell' }
    hooks.evaluate = () =>
      session.post('Runtime.evaluate', options, (failure, answer) => {
        if (failure || answer.exceptionDetails) {
          reject(failure ?? valueOf(answer.result))
        } else {
          // In a list, or a promise would be awaited.
          resolve([valueOf(answer.result)])
        }
      })
    // The first ends the wait for a cell that awaits, and the second stops one that computes.
    hooks.interrupt = () => reject(new Error('the cell was interrupted'))
    runInThisContext(`${HOOKS}.evaluate()`, { breakOnSigint: true })
  })
}

function describe(thrown) {
  if (!(thrown instanceof Error)) {
    return { ename: 'Error', evalue: inspect(thrown), traceback: [] }
  }
  const lines = String(thrown.stack).split('\n')
  const ours = lines.findIndex((line) => /^ +at .*\(node:inspector:/.test(line))
  return { ename: thrown.name, evalue: thrown.message, traceback: ours < 0 ? lines : lines.slice(0, ours) }
}

// Gives new state to the process-wide generators, which every copy of a snapshot would share.
function reseed() {
  process.dlopen({ exports: {} }, fileURLToPath(new URL('reseed.node', import.meta.url)))
  // Node.js draws these ahead of need, 128 UUIDs and 1,024 integers at a time, so use up what it drew before.
  for (let i = 0; i < 128; i++) randomUUID()
  for (let i = 0; i < 1024; i++) randomInt(2)

  // V8's generator can't be reseeded, so SFC32 takes its place.
  let [a, b, c, count] = getRandomValues(new Int32Array(4))
  const next = () => {
    const sum = (a + b + count) | 0
    count = (count + 1) | 0
    a = b ^ (b >>> 9)
    b = (c + (c << 3)) | 0
    c = (((c << 21) | (c >>> 11)) + sum) | 0
    return sum >>> 0
  }
  Math.random = () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53
}

// `load` is an `import()` that resolves from the context's folder.
export async function serve(load, typescript) {
  globalThis[Symbol.for('firepit')] = Object.assign(hooks, { load, reseed })
  session.connect()
  // Or output could be left in a queue when the cell ends.
  process.stdout._handle.setBlocking(true)
  process.stderr._handle.setBlocking(true)
  process.on('SIGINT', () => hooks.interrupt?.())
  process.on('uncaughtException', (thrown) => process.stderr.write(`Uncaught ${inspect(thrown)}\n`))
  for await (const line of createInterface({ input: channel })) {
    send('status', { execution_state: 'busy' })
    try {
      const code = JSON.parse(line)
      const [value] = await evaluate(typescript ? withoutTypes(code) : code)
      if (value !== undefined) {
        send('execute_result', { data: { 'text/plain': inspect(value, { maxStringLength: null, breakLength: 120 }) } })
      }
    } catch (thrown) {
      send('error', describe(thrown))
    }
    // So that a rejection which nothing handled is told with its own cell.
    await setImmediate()
    send('status', { execution_state: 'idle' })
  }
}
