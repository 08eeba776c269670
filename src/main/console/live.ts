// Keeps what a page shows in step with the server.
import { useEffect, useState } from 'preact/hooks'
import { explain, follow, get, type Link } from './api'
import { Cell } from './cell'
import type { Numbered } from './documents'

const LEAST_GAP_MILLIS = 400
const USUAL_GAP_MILLIS = 10_000

const changes = new Cell(0)

/** Has everything on the page read again. */
export function refresh(): void {
  changes.set(changes.get() + 1)
}

/** Refreshes the page whenever something happens to a sandbox. */
export function useEvents(): Link {
  const [link, setLink] = useState<Link>({ state: 'connecting' })
  useEffect(() => {
    const stop = new AbortController()
    const onLink = (next: Link) => {
      setLink(next)
      if (next.state === 'live') refresh()
    }
    void follow('/events/follow', null, { lines: refresh, link: onLink }, stop.signal)
    return () => stop.abort()
  }, [])
  return link
}

/** After a failure, the last data stays beside the error. */
export interface Load<T> {
  data?: T
  error?: string
}

/** Reads a route now, at each refresh and at an interval, one call at a time. */
export function useGet<T>(path: string, everyMillis = USUAL_GAP_MILLIS): Load<T> {
  const [load, setLoad] = useState<Load<T> & { path?: string }>({})
  useEffect(() => {
    let [ended, busy, stale] = [false, false, false]
    async function read(): Promise<void> {
      stale = true
      if (busy) return
      busy = true
      while (stale && !ended) {
        stale = false
        await get<T>(path).then(
          (data) => ended || setLoad({ path, data }),
          (thrown) => ended || setLoad((old) => ({ ...(old.path === path && old), path, error: explain(thrown) })),
        )
        await new Promise((resolve) => setTimeout(resolve, LEAST_GAP_MILLIS))
      }
      busy = false
    }
    void read()
    const unwatch = changes.watch(read)
    const timer = setInterval(() => document.hidden || read(), everyMillis)
    return () => {
      ended = true
      unwatch()
      clearInterval(timer)
    }
  }, [path, everyMillis])
  return load.path === path ? load : {}
}

/** Runs a step once for each key, which names all that the step depends on. */
export function useOnce<T>(key: string, step: () => Promise<T>): Load<T> {
  const [load, setLoad] = useState<Load<T> & { key?: string }>({})
  useEffect(() => {
    let ended = false
    step().then(
      (data) => ended || setLoad({ key, data }),
      (thrown) => ended || setLoad({ key, error: explain(thrown) }),
    )
    return () => void (ended = true)
  }, [key])
  return load.key === key ? load : {}
}

export function useGetOnce<T>(path: string): Load<T> {
  return useOnce(path, () => get<T>(path))
}

/** The latest lines of a log, oldest first. */
export function useLog<T extends Numbered>(path: string, most: number): { lines: T[]; link: Link } {
  const [lines, setLines] = useState<T[]>([])
  const [link, setLink] = useState<Link>({ state: 'connecting' })
  useEffect(() => {
    const stop = new AbortController()
    const add = (more: T[]) => setLines((old) => old.concat(more).slice(-most))
    setLines([])
    void follow<T>(path, 0, { lines: add, link: setLink }, stop.signal)
    return () => stop.abort()
  }, [path, most])
  return { lines, link }
}
