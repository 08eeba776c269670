// Calls to the public API, with the key of this tab.
import type { Numbered } from './documents'
import { Cell } from './cell'

const STORED_KEY = 'firepit.key'
const RETRY_MILLIS = 2000

/** It lasts as long as the tab, and no other tab sees it. */
export const key = new Cell(sessionStorage.getItem(STORED_KEY))
export const whySignedOut = new Cell('')

export function setKey(value: string | null, why = ''): void {
  if (value === null) sessionStorage.removeItem(STORED_KEY)
  else sessionStorage.setItem(STORED_KEY, value)
  whySignedOut.set(why)
  key.set(value)
}

/** The status is 0 if no answer came. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail)
  }
}

export function explain(thrown: unknown): string {
  const text = thrown instanceof Error ? thrown.message : String(thrown)
  return /^\S+:/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1)
}

/** A template tag that keeps each value one path segment or one query value. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent))
}

export async function send(path: string, options: RequestInit = {}, bearer = key.get()): Promise<Response> {
  const headers = { Authorization: `Bearer ${bearer}`, ...options.headers }
  const reply = await fetch(`/api/v1${path}`, { ...options, headers, cache: 'no-store' }).catch(() => {
    throw new Refusal(0, 'unreachable', "the server doesn't answer; check that it runs")
  })
  if (reply.ok) return reply
  const problem = (await reply.json().catch(() => ({}))) as { code?: string; detail?: string }
  const refusal = new Refusal(reply.status, problem.code ?? '', problem.detail ?? `the server answered ${reply.status}`)
  if (reply.status === 401 && bearer === key.get()) setKey(null, explain(refusal))
  throw refusal
}

export async function call<T = unknown>(method: string, path: string, body?: object): Promise<T> {
  const json = body && { body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } }
  const reply = await send(path, { method, ...json })
  return (reply.status === 204 ? undefined : await reply.json()) as T
}

export function get<T>(path: string): Promise<T> {
  return call('GET', path)
}

export function openSocket(path: string): WebSocket {
  const bytes = Array.from(new TextEncoder().encode(key.get() ?? ''))
  const hex = bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('')
  return new WebSocket(`${location.origin.replace(/^http/, 'ws')}/api/v1${path}`, ['firepit', `bearer.${hex}`])
}

export type Link = { state: 'connecting' | 'live' | 'ended' } | { state: 'broken'; why: string }

export interface Follower<T> {
  lines(lines: T[]): void
  link(link: Link): void
}

/** Follows a log until it ends or the signal aborts. After a break it goes on from the last line that it got. */
export async function follow<T extends Numbered>(
  path: string,
  from: number | null,
  to: Follower<T>,
  signal: AbortSignal,
): Promise<void> {
  let cursor = from
  while (!signal.aborted) {
    await inView()
    // A browser has six connections to a server, for all its tabs.
    const hidden = new AbortController()
    const letGo = () => hidden.abort()
    document.addEventListener('visibilitychange', letGo)
    try {
      const reply = await send(cursor === null ? path : `${path}?cursor=${cursor}`, {
        signal: AbortSignal.any([signal, hidden.signal]),
      })
      to.link({ state: 'live' })
      for await (const events of batches<{ type: string; line?: T; detail?: string }>(reply)) {
        const lines = events.flatMap((event) => event.line ?? [])
        cursor = lines.at(-1)?.number ?? cursor
        if (lines.length > 0) to.lines(lines)
        if (events.at(-1)?.type === 'end') return to.link({ state: 'ended' })
        if (events.at(-1)?.type === 'error') throw new Error(events.at(-1)?.detail)
      }
      throw new Error('the stream was cut')
    } catch (thrown) {
      if (signal.aborted || hidden.signal.aborted) continue
      to.link({ state: 'broken', why: explain(thrown) })
      if (thrown instanceof Refusal && [400, 401, 403, 404].includes(thrown.status)) return
    } finally {
      document.removeEventListener('visibilitychange', letGo)
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLIS))
  }
}

async function inView(): Promise<void> {
  if (document.hidden)
    await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }))
}

/** The events of a streamed reply, as they arrive. */
export async function* batches<T>(reply: Response): AsyncGenerator<T[]> {
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ''
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = (rest + piece.value).split('\n')
    rest = lines.pop() ?? ''
    yield lines.map((line) => JSON.parse(line) as T)
  }
}
