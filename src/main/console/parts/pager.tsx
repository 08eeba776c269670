import type { ComponentChildren, VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { route } from '../api'
import type { Page } from '../documents'
import { useGet } from '../live'
import { useRemembered } from '../place'
import { Loaded } from './states'

const PAGE_SIZE = 50

interface Props<T> {
  path: string
  query?: string
  everyMillis?: number
  children: (items: T[]) => ComponentChildren
}

/** Reads a list a page at a time. A page that has lost its last item gives way to the one before. */
export function Paged<T>({ path, query, everyMillis, children }: Props<T>): VNode {
  const [cursors, setCursors] = useRemembered<string[]>(`${path}?${query}`, [])
  const cursor = cursors.at(-1)
  const parameters = [`limit=${PAGE_SIZE}`, query, cursor && route`cursor=${cursor}`].filter(Boolean)
  const load = useGet<Page<T>>(`${path}?${parameters.join('&')}`, everyMillis)
  const next = load.data?.next
  const emptied = cursor !== undefined && load.data?.items.length === 0
  useEffect(() => void (emptied && setCursors(cursors.slice(0, -1))), [emptied, cursor])
  return (
    <>
      <Loaded key={cursor} load={emptied ? {} : load}>
        {(page) => children(page.items)}
      </Loaded>
      {(cursor || next) && (
        <Pager
          number={cursors.length + 1}
          back={cursor ? () => setCursors(cursors.slice(0, -1)) : undefined}
          forward={next ? () => setCursors([...cursors, next]) : undefined}
        />
      )}
    </>
  )
}

export function Pager({ number, back, forward }: { number: number; back?: () => void; forward?: () => void }): VNode {
  return (
    <nav class="pager" aria-label="Pages">
      <button aria-disabled={!back} onClick={back}>
        Previous
      </button>
      <span role="status">Page {number}</span>
      <button aria-disabled={!forward} onClick={forward}>
        Next
      </button>
    </nav>
  )
}
