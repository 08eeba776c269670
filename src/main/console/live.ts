// Keeps what a page shows in step with the server.
import { useEffect, useState } from 'preact/hooks'
import { explain, follow, get, Refusal, tenant, type Link } from './api'
import { Cell, useCell } from './cell'
import type { Numbered, SandboxEvent } from './documents'

const LEAST_GAP_MILLIS = 400
const USUAL_GAP_MILLIS = 10_000

const changes = new Cell(0)
/** The number of each sandbox's latest rollback. */
const rollbacks = new Cell<Record<string, number>>({})
/** How many times events may have been missed. */
const gaps = new Cell(0)

/** Has everything on the page read again. */
export function refresh(): void {
  changes.set(changes.get() + 1)
}

/** Refreshes the page whenever something happens to a sandbox. */
export function useEvents(): Link {
  const [link, setLink] = useState<Link>({ state: 'connecting' })
  useEffect(() => {
    const stop = new AbortController()
    let [wasLive, hasCursor] = [false, false]
    function onLink(next: Link): void {
      setLink(next)
      if (next.state !== 'live') return
      if (wasLive && !hasCursor) gaps.set(gaps.get() + 1)
      wasLive = true
      refresh()
    }
    function onEvents(events: SandboxEvent[]): void {
      hasCursor = true
      for (const { kind, sandbox, number } of events) {
        if (kind === 'rolled_back') rollbacks.set({ ...rollbacks.get(), [sandbox]: number })
      }
      refresh()
    }
    void follow('/events/follow', null, { lines: onEvents, link: onLink }, stop.signal)
    return () => stop.abort()
  }, [useCell(tenant)])
  return link
}

/** A value that changes when the sandbox's disk may have been replaced, so that what was read from it is stale. */
export function useDiskVersion(sandbox: string): string {
  return `${useCell(gaps)} ${useCell(rollbacks)[sandbox] ?? 0}`
}

/** After a failure, the last data stays beside the error, unless the server says that there is no such thing. */
export interface Load<T> {
  data?: T
  error?: string
  /** It was there, and no longer is. */
  gone?: boolean
}

function afterFailure<T>({ data, gone }: Load<T>, thrown: unknown): Load<T> {
  const missing = thrown instanceof Refusal && thrown.status === 404
  return missing ? { error: explain(thrown), gone: gone || data !== undefined } : { data, gone, error: explain(thrown) }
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
          (thrown) => ended || setLoad((old) => ({ ...afterFailure(old.path === path ? old : {}, thrown), path })),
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

/** The latest lines of a log, oldest first. When the version changes, they are read again and replaced in place. */
export function useLog<T extends Numbered>(path: string, most: number, version = ''): { lines: T[]; link: Link } {
  const [log, setLog] = useState({ path, lines: [] as T[] })
  const [link, setLink] = useState<Link>({ state: 'connecting' })
  const lines = log.path === path ? log.lines : []
  useEffect(() => {
    const stop = new AbortController()
    function add(more: T[]): void {
      const [first, last] = [more[0]?.number ?? 0, more.at(-1)?.number ?? 0]
      setLog((old) => {
        const kept = old.path === path ? old.lines : []
        const [before, after] = [kept.filter((line) => line.number < first), kept.filter((line) => line.number > last)]
        return { path, lines: before.concat(more, after).slice(-most) }
      })
    }
    void follow<T>(path, (lines[0]?.number ?? 1) - 1, { lines: add, link: setLink }, stop.signal)
    return () => stop.abort()
  }, [path, most, version])
  return { lines, link }
}
