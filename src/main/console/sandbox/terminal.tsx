import { FitAddon } from '@xterm/addon-fit'
import { Terminal as Screen } from '@xterm/xterm'
import '@xterm/xterm/css/xterm.css'
import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { explain, openSocket, route } from '../api'
import type { Sandbox } from '../documents'
import { Failure } from '../parts/states'
import { redirectInlineStyles } from './styles'

const MESSAGE_BYTES = 64 * 1024
/** A browser's socket can't be made to wait, so a flood is dropped here rather than filling the tab's memory. */
const MOST_UNDRAWN_BYTES = 8 << 20

type Status = { text: string; failed?: boolean; ended?: boolean }

function connect(screen: Screen, path: string, tell: (status: Status) => void): WebSocket {
  const socket = openSocket(path)
  let last: Status = { text: 'The connection to the shell broke.', failed: true }
  let undrawn = 0
  socket.binaryType = 'arraybuffer'
  socket.onopen = () =>
    socket.send(JSON.stringify({ pty: { cols: screen.cols, rows: screen.rows }, env: { TERM: 'xterm-256color' } }))
  socket.onclose = () => tell({ ...last, ended: true })
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data === 'string') {
      const event = JSON.parse(data) as { type: string; exitCode?: number; detail?: string }
      if (event.type === 'start')
        tell({ text: "Connected. The shell ends when you leave this sandbox's pages. Ctrl+] leaves the terminal." })
      if (event.type === 'exit') last = { text: `The shell ended with status ${event.exitCode}.` }
      if (event.type === 'error') last = { text: explain(event.detail), failed: true }
    } else if (undrawn < MOST_UNDRAWN_BYTES) {
      undrawn += data.byteLength
      screen.write(new Uint8Array(data), () => (undrawn -= data.byteLength))
    }
  }
  const send = (message: string | BufferSource) => socket.readyState === WebSocket.OPEN && socket.send(message)
  screen.onResize(({ cols, rows }) => send(JSON.stringify({ type: 'resize', cols, rows })))
  screen.onBinary((text) => send(Uint8Array.from(text, (unit) => unit.charCodeAt(0))))
  screen.onData((text) => {
    const keys = new TextEncoder().encode(text)
    for (let at = 0; at < keys.length; at += MESSAGE_BYTES) send(keys.subarray(at, at + MESSAGE_BYTES))
  })
  return socket
}

export function Terminal({ sandbox, hidden }: { sandbox: Sandbox; hidden?: boolean }): VNode {
  const frame = useRef<HTMLDivElement>(null)
  const again = useRef<HTMLButtonElement>(null)
  const paused = sandbox.state === 'paused'
  const [shell, setShell] = useState(0)
  const [status, setStatus] = useState<Status>({ text: '' })
  useEffect(() => {
    if (!frame.current) return
    const restoreStyles = redirectInlineStyles()
    const fit = new FitAddon()
    const screen = new Screen({
      fontFamily: getComputedStyle(frame.current).fontFamily,
      fontSize: 14,
      minimumContrastRatio: 4.5,
      scrollback: 5000,
      theme: { background: '#111214' },
      // A guest chooses a link's address apart from its text.
      linkHandler: { activate: () => {} },
    })
    screen.loadAddon(fit)
    screen.open(frame.current)
    fit.fit()
    screen.focus()
    screen.attachCustomKeyEventHandler((event) => {
      const leaves = event.ctrlKey && event.key === ']'
      if (leaves) again.current?.focus()
      return !leaves
    })
    setStatus({ text: 'Connecting…' })
    const socket = connect(screen, route`/sandboxes/${sandbox.id}/pty`, setStatus)
    const sizes = new ResizeObserver(() => frame.current?.offsetParent && fit.fit())
    sizes.observe(frame.current)
    return () => {
      sizes.disconnect()
      socket.onclose = socket.onmessage = null
      socket.close()
      screen.dispose()
      restoreStyles()
    }
  }, [sandbox.id, shell])
  useEffect(() => void (hidden || frame.current?.querySelector('textarea')?.focus()), [hidden])
  return (
    <div hidden={hidden}>
      <div class="bar">
        {status.failed && !paused ? (
          <Failure why={status.text} />
        ) : (
          <span role="status" class="quiet">
            {paused ? 'The sandbox is paused. Resume it to go on.' : status.text}
          </span>
        )}
        <div class="actions">
          <button
            ref={again}
            class={status.ended ? 'primary' : undefined}
            aria-disabled={paused}
            onClick={() => paused || setShell(shell + 1)}
          >
            New shell
          </button>
        </div>
      </div>
      <div class="terminal-frame code">
        <div ref={frame} />
      </div>
    </div>
  )
}
