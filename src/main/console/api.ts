// Calls to the public API, with the key of this tab.
import type { Numbered } from './documents'
import { Cell } from './cell'

const STORED_KEY = 'firepit.key'
const STORED_TENANT = 'firepit.tenant'
const RETRY_MILLIS = 2000
const NO_ANSWER = "the server doesn't answer; check that it runs"
const NO_OUTCOME = "the server didn't answer, so this may or may not have happened; check that it runs"

/** It lasts as long as the tab, and no other tab sees it. */
export const key = new Cell(sessionStorage.getItem(STORED_KEY))
/** The tenant that an operator acts for, if it isn't the key's own. */
export const tenant = new Cell(sessionStorage.getItem(STORED_TENANT))
export const whySignedOut = new Cell('')

let signOut = new AbortController()

/** Aborts when the key is changed or given up, which ends all of that key's calls. */
export function signedIn(): AbortSignal {
  return signOut.signal
}

function store(name: string, value: string | null): void {
  if (value === null) sessionStorage.removeItem(name)
  else sessionStorage.setItem(name, value)
}

export function setKey(value: string | null, why = ''): void {
  signOut.abort()
  signOut = new AbortController()
  setTenant(null)
  store(STORED_KEY, value)
  whySignedOut.set(why)
  key.set(value)
}

export function setTenant(name: string | null): void {
  store(STORED_TENANT, name)
  tenant.set(name)
}

/** The status is 0 if no answer came. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
    readonly field?: string,
  ) {
    super(detail)
  }
}

/** A failure as a sentence. The field at fault goes by its label, and not by the API's or the command line's name. */
export function explain(thrown: unknown, label?: string): string {
  let text = thrown instanceof Error ? thrown.message : String(thrown)
  const field = thrown instanceof Refusal ? thrown.field : undefined
  if (field && text.startsWith(`${field}: `)) {
    const problem = text.slice(field.length + 2).replace(/ \(--[a-z-]+\)/, '')
    if (label) return `${label}: ${problem}`
    // A problem such as "must be a number" needs its subject.
    text = /^(is|must|may|has|holds|can't|\d+ )/.test(problem) ? `${inWords(field)}: ${problem}` : problem
  }
  return /^\S+:/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1)
}

function inWords(field: string): string {
  const words = field.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`).replaceAll('.', ' ')
  return words.trim().replace(/^./, (first) => first.toUpperCase())
}

/** A template tag that keeps each value one path segment or one query value. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent))
}

function address(path: string): string {
  // A browser resolves these away, and would call another route.
  if (/\/\.{0,2}(\/|$)/.test(path.replace(/\?.*/, ''))) throw new Error("a name can't be empty, or only dots")
  return `/api/v1${path}`
}

/** Given a key, it acts for that key's own tenant. */
function credentials(bearer?: string): Record<string, string> {
  const name = bearer === undefined && tenant.get()
  return { Authorization: `Bearer ${bearer ?? key.get()}`, ...(name && { 'Firepit-Tenant': name }) }
}

async function refusalOf(reply: Response): Promise<Refusal> {
  const problem = (await reply.json().catch(() => ({}))) as { code?: string; detail?: string; field?: string }
  const detail = problem.detail ?? `the server answered ${reply.status}`
  return new Refusal(reply.status, problem.code ?? '', detail, problem.field)
}

export async function send(path: string, options: RequestInit = {}, bearer?: string): Promise<Response> {
  const used = bearer ?? key.get()
  const headers = { ...credentials(bearer), ...options.headers }
  const signal = AbortSignal.any([signedIn(), ...(options.signal ? [options.signal] : [])])
  const reply = await fetch(address(path), { ...options, headers, signal, cache: 'no-store' }).catch(() => {
    throw new Refusal(0, 'unreachable', (options.method ?? 'GET') === 'GET' ? NO_ANSWER : NO_OUTCOME)
  })
  if (reply.ok) return reply
  const refusal = await refusalOf(reply)
  if (reply.status === 401 && used === key.get()) setKey(null, explain(refusal))
  throw refusal
}

export async function call<T = unknown>(method: string, path: string, body?: object, more = {}): Promise<T> {
  const headers = { ...(body && { 'Content-Type': 'application/json' }), ...more }
  const reply = await send(path, { method, headers, body: body && JSON.stringify(body) })
  return (reply.status === 204 ? undefined : await reply.json()) as T
}

export type Put = (progress: (sentBytes: number) => void, signal: AbortSignal) => Promise<void>

/** Prepares an upload for the present tenant. It doesn't use fetch, which tells nothing of its progress. */
export function preparePut(path: string, content: Blob): Put {
  const headers = { ...credentials(), 'Content-Type': 'application/octet-stream' }
  return async (progress, signal) => {
    signal.throwIfAborted()
    const request = new XMLHttpRequest()
    request.open('PUT', address(path))
    Object.entries(headers).forEach(([name, value]) => request.setRequestHeader(name, value))
    request.upload.onprogress = (event) => progress(event.loaded)
    signal.addEventListener('abort', () => request.abort())
    await new Promise((resolve) => {
      request.onloadend = resolve
      request.send(content)
    })
    if (request.status === 0) throw new Refusal(0, 'unreachable', 'the connection broke')
    if (request.status >= 400) throw await refusalOf(new Response(request.responseText, { status: request.status }))
  }
}

export function get<T>(path: string): Promise<T> {
  return call('GET', path)
}

export function openSocket(path: string): WebSocket {
  const bytes = Array.from(new TextEncoder().encode(key.get() ?? ''))
  const hex = bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('')
  const protocols = ['firepit', `bearer.${hex}`, ...(tenant.get() ? [`tenant.${tenant.get()}`] : [])]
  return new WebSocket(location.origin.replace(/^http/, 'ws') + address(path), protocols)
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
      const reply = await send(cursor === null ? path : `${path}${path.includes('?') ? '&' : '?'}cursor=${cursor}`, {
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
