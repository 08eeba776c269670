import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { explain } from '../api'
import { Cell, useCell } from '../cell'
import { refresh } from '../live'
import { Failure } from './states'

const failure = new Cell('')

/** Runs a step that the user asked for, and shows its failure until that is dismissed. */
export async function attempt(step: () => Promise<unknown>): Promise<void> {
  failure.set('')
  await step().catch((thrown) => failure.set(explain(thrown)))
  refresh()
}

/** It isn't disabled while it works, which would take the keyboard's focus away. */
export function Action({ run, children }: { run: () => Promise<unknown>; children: ComponentChildren }): VNode {
  const [busy, setBusy] = useState(false)
  async function click(): Promise<void> {
    if (busy) return
    setBusy(true)
    await attempt(run)
    setBusy(false)
  }
  return (
    <button aria-disabled={busy} onClick={click}>
      {children}
    </button>
  )
}

export function Notices(): VNode | null {
  const why = useCell(failure)
  return why ? (
    <aside class="notice card" aria-label="Notice">
      <Failure why={why} />
      <button onClick={() => failure.set('')}>Dismiss</button>
    </aside>
  ) : null
}
