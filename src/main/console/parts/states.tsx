// What every page is made of.
import type { ComponentChildren, VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import type { Link } from '../api'
import { plain, relative, visible } from '../format'
import type { Load } from '../live'

type Within = { children?: ComponentChildren }

const TONES: Record<string, string[]> = {
  good: ['running', 'ready', 'active', 'allowed', 'added', 'live'],
  busy: ['paused', 'building', 'waiting', 'away', 'draining', 'changed', 'connecting', 'full'],
  bad: ['failed', 'lost', 'refused', 'removed', 'revoked', 'expired', 'offline'],
}

export function Heading({ title, badge, children }: { title: string; badge?: string } & Within): VNode {
  useEffect(() => void (document.title = `${title} · Firepit`), [title])
  return (
    <div class="bar">
      <h1>{title}</h1>
      {badge && <Badge word={badge} />}
      <div class="actions">{children}</div>
    </div>
  )
}

export function Badge({ word }: { word: string }): VNode {
  return <span class={`badge ${Object.keys(TONES).find((tone) => TONES[tone]?.includes(word)) ?? ''}`}>{word}</span>
}

export function LinkState({ link }: { link: Link }): VNode {
  return (
    <span role="status" title={link.state === 'broken' ? link.why : undefined}>
      <Badge word={link.state === 'broken' ? 'offline' : link.state} />
    </span>
  )
}

export function Empty({ children }: Within): VNode {
  return <p class="empty">{children}</p>
}

export function Failure({ why }: { why?: string }): VNode | null {
  return why ? (
    <p class="failure" role="alert">
      {plain(why)}
    </p>
  ) : null
}

export function Loaded<T>({ load, children }: { load: Load<T>; children: (data: T) => ComponentChildren }): VNode {
  return (
    <>
      <Failure why={load.error} />
      {load.data !== undefined && children(load.data)}
      {load.data === undefined && !load.error && (
        <p class="empty" role="status">
          Loading…
        </p>
      )}
    </>
  )
}

interface TableProps<T> {
  name: string
  /** One that is called Actions is for screen readers alone. */
  columns: string[]
  rows: T[]
  empty: ComponentChildren
  children: (row: T) => VNode
}

export function Table<T>({ name, columns, rows, empty, children }: TableProps<T>): VNode {
  if (rows.length === 0) return <Empty>{empty}</Empty>
  return (
    <div class="card scroll" tabIndex={0} role="region" aria-label={name}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col">
                <span class={column === 'Actions' ? 'unseen' : undefined}>{column}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{rows.map(children)}</tbody>
      </table>
    </div>
  )
}

export function Chips({ texts, none = '' }: { texts: string[]; none?: string }): VNode {
  return (
    <span class="chips">
      {texts.map((text) => (
        <bdi key={text} title={visible(text)}>
          {visible(text)}
        </bdi>
      ))}
      {texts.length === 0 && <span class="quiet">{none}</span>}
    </span>
  )
}

export function Labels({ labels }: { labels: Record<string, string> }): VNode {
  return <Chips texts={Object.entries(labels).map((pair) => pair.join('='))} />
}

export function When({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {relative(time)}
    </time>
  )
}
