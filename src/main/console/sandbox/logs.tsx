import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { batches, get, Refusal, route, send } from '../api'
import type { Process, Sandbox } from '../documents'
import { bytes, plain } from '../format'
import { useOnce } from '../live'
import { Empty, Loaded } from '../parts/states'

const MAX_BYTES = 256 * 1024

interface Output {
  process: Process
  text: string
}

/** Reads up to where the output was at the start, since a stream that stayed open would keep the sandbox awake. */
async function readEnd(id: string, { pid, outputBytes }: Process): Promise<string> {
  const decoder = new TextDecoder()
  const done = new AbortController()
  let text = ''
  try {
    const from = Math.max(0, outputBytes - MAX_BYTES)
    const path = route`/sandboxes/${id}/processes/${pid}/output?wake=false&offset=${from}`
    const reply = await send(path, { signal: done.signal })
    for await (const events of batches<{ type: string; offset?: number; data?: string; detail?: string }>(reply)) {
      for (const { type, offset = 0, data = '', detail } of events) {
        if (type === 'error') throw new Error(detail)
        const piece = Uint8Array.from(atob(data), (character) => character.charCodeAt(0))
        text += decoder.decode(piece, { stream: true })
        if (type === 'exit' || offset + piece.length >= outputBytes) return text
      }
    }
    throw new Error('the stream was cut')
  } finally {
    done.abort()
  }
}

/** Returns null if the sandbox has no start command. */
async function read(id: string): Promise<Output | null> {
  try {
    const process = await get<Process>(route`/sandboxes/${id}/start-command?wake=false`)
    return { process, text: await readEnd(id, process) }
  } catch (thrown) {
    if (thrown instanceof Refusal && thrown.code === 'process_not_found') return null
    throw thrown
  }
}

function Pane({ process, text }: Output): VNode {
  const pane = useRef<HTMLPreElement>(null)
  useLayoutEffect(() => void pane.current?.scrollTo(0, pane.current.scrollHeight), [text])
  return (
    <>
      {!process.running && (
        <p class="remark">
          It exited with status {process.exitCode}
          {process.oomKilled && ', for lack of memory'}.
        </p>
      )}
      {process.outputBytes > MAX_BYTES && <p class="remark">Only the last {bytes(MAX_BYTES)} are shown.</p>}
      {text ? (
        <pre ref={pane} class="card padded" tabIndex={0} role="log" aria-label="Output of the start command">
          {plain(text)}
        </pre>
      ) : (
        <Empty>It has written nothing.</Empty>
      )}
    </>
  )
}

export function Logs({ sandbox }: { sandbox: Sandbox }): VNode {
  const [reads, setReads] = useState(0)
  const load = useOnce(`${sandbox.id} ${reads}`, () => read(sandbox.id))
  return (
    <>
      <div class="bar">
        <h2>Start command</h2>
        <div class="actions">
          <button onClick={() => setReads(reads + 1)}>Refresh</button>
        </div>
      </div>
      <Loaded load={load}>
        {(output) =>
          output ? <Pane {...output} /> : <Empty>The sandbox has run no start command since it booted.</Empty>
        }
      </Loaded>
    </>
  )
}
