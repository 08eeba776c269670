// The outcome of the user's latest step, in a corner. It stays until it is dismissed or the user moves on.
import type { ComponentChildren, VNode } from 'preact'
import { key, tenant } from '../api'
import { Cell, useCell } from '../cell'
import { place } from '../place'
import { Failure } from './states'

const notice = new Cell<VNode | null>(null)
for (const cell of [place, key, tenant]) cell.watch(dismiss)

export function dismiss(): void {
  notice.set(null)
}

export function tell(news: ComponentChildren): void {
  notice.set(<p role="status">{news}</p>)
}

export function warn(why: string): void {
  notice.set(<Failure why={why} />)
}

export function Notice(): VNode | null {
  const shown = useCell(notice)
  return (
    shown && (
      <aside class="notice card" aria-label="Notice">
        {shown}
        <button onClick={dismiss}>Dismiss</button>
      </aside>
    )
  )
}
