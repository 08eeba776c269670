// Uploads go one at a time, and go on while the user is on another page.
import type { VNode } from 'preact'
import { explain, preparePut, signedIn } from '../api'
import { Cell, useCell } from '../cell'
import { bytes, visible } from '../format'
import { warn } from './notices'

interface Progress {
  name: string
  sent: number
  size: number
}

const progress = new Cell<Progress | null>(null)
const waiting = new Cell(0)
let queue = Promise.resolve()
let cancel = new AbortController()

/** It grows with each batch of uploads that ends. */
export const uploadsEnded = new Cell(0)

addEventListener('beforeunload', (event) => waiting.get() > 0 && event.preventDefault())

/** Sends each file to its route. One that fails doesn't stop the rest, and a notice names all that didn't arrive. */
export function upload(files: File[], routeOf: (file: File) => string): void {
  const session = signedIn()
  const stop = AbortSignal.any([session, cancel.signal])
  const jobs = files.map((file) => ({
    name: visible(file.name),
    size: file.size,
    put: preparePut(routeOf(file), file),
  }))
  waiting.set(waiting.get() + jobs.length)
  queue = queue.then(async () => {
    const failures: string[] = []
    for (const { name, size, put } of jobs) {
      progress.set({ name, size, sent: 0 })
      await put((sent) => progress.set({ name, size, sent }), stop).catch((thrown) =>
        failures.push(`${name} wasn't uploaded. ${stop.aborted ? 'You cancelled it.' : explain(thrown)}`),
      )
      waiting.set(waiting.get() - 1)
    }
    progress.set(null)
    uploadsEnded.set(uploadsEnded.get() + 1)
    if (failures.length > 0 && !session.aborted) warn(failures.join('\n'))
  })
}

function cancelAll(): void {
  cancel.abort()
  cancel = new AbortController()
}

export function Uploads(): VNode | null {
  const now = useCell(progress)
  const more = useCell(waiting) - 1
  return (
    now && (
      <aside class="notice card" aria-label="Uploads">
        <p>
          Uploading <bdi>{now.name}</bdi>
          {more > 0 && `, and then ${more} more`}
          <br />
          <progress value={now.sent} max={now.size || 1} aria-label="Sent" />{' '}
          <span class="quiet">
            {bytes(now.sent)} of {bytes(now.size)}
          </span>
        </p>
        <button onClick={cancelAll}>Cancel</button>
      </aside>
    )
  )
}
