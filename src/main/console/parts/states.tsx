// What every page is made of.
import type { ComponentChildren, VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import type { Link } from '../api'
import { plain, relative, visible } from '../format'
import type { Load } from '../live'
import { useSteady } from './steady'

type Within = { children?: ComponentChildren }

const TONES: Record<string, string[]> = {
  good: ['running', 'ready', 'active', 'allowed', 'added', 'live', 'delivered'],
  busy: ['paused', 'building', 'waiting', 'away', 'draining', 'changed', 'connecting', 'full', 'pending'],
  bad: ['failed', 'failing', 'needs authorization', 'lost', 'refused', 'removed', 'revoked', 'expired', 'offline'],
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

/** A sentence in which commands stand between backticks. */
export function Prose({ text }: { text: string }): VNode {
  const pieces = text.split(/(?<=^|[ (])`([^`\n]+)`(?=$|[\s.,;:)])/)
  return <>{pieces.map((piece, at) => (at % 2 ? <code>{piece}</code> : piece))}</>
}

export function Empty({ children }: Within): VNode {
  return <p class="empty">{typeof children === 'string' ? <Prose text={children} /> : children}</p>
}

export function Failure({ why }: { why?: string }): VNode | null {
  return why ? (
    <p class="failure" role="alert">
      <Prose text={plain(why)} />
    </p>
  ) : null
}

export function Loaded<T>({ load, children }: { load: Load<T>; children: (data: T) => ComponentChildren }): VNode {
  return (
    <>
      <Failure why={load.gone ? 'It is gone: it was deleted, or it expired.' : load.error} />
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
  /** Give each row a key. */
  children: (row: T) => VNode
}

export function Table<T>({ name, columns, rows, empty, children }: TableProps<T>): VNode {
  if (rows.length === 0) return <Empty>{empty}</Empty>
  return <Rows name={name} columns={columns} rows={rows.map(children)} />
}

function Rows({ name, columns, rows }: { name: string; columns: string[]; rows: VNode[] }): VNode {
  const steady = useSteady(rows, (row, at) => row.key ?? at)
  return (
    <div class="card scroll" tabIndex={0} role="region" aria-label={name}>
      <table {...steady.handlers}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col">
                <span class={column === 'Actions' ? 'unseen' : undefined}>{column}</span>
              </th>
            ))}
          </tr>
        </thead>
        {steady.items.map(({ item, key, gone }) => (
          <tbody key={key} class={gone ? 'gone' : undefined}>
            {item}
          </tbody>
        ))}
      </table>
      {steady.waiting && <span class="waiting">New rows wait while the pointer is on a button or a link.</span>}
    </div>
  )
}

/** In a table, brief ones are cut off, so that they leave room for the other columns. */
export function Chips({ texts, none = '', brief }: { texts: string[]; none?: string; brief?: boolean }): VNode {
  return (
    <span class={brief ? 'chips brief' : 'chips'}>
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
  return <Chips texts={Object.entries(labels).map((pair) => pair.join('='))} brief />
}

export function When({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {relative(time)}
    </time>
  )
}
