import { Fragment, type VNode } from 'preact'
import { useState } from 'preact/hooks'
import { route } from '../api'
import type { Checkpoint, Diff, Sandbox } from '../documents'
import { bytes, visible } from '../format'
import { useDiskVersion, useGetOnce } from '../live'
import { Typed } from '../parts/dialog'
import { Badge, Empty, Loaded, Table } from '../parts/states'
import { may } from '../whoami'
import { SideBySide } from './sidebyside'

const MOST = 1000
const LONGEST_CHOICE = 40

export function nameOf(checkpoint: Checkpoint): string {
  return visible(checkpoint.name ?? checkpoint.id)
}

/** A name that is short enough for a picker, with the time and the id if another checkpoint would look the same. */
export function choiceOf(checkpoint: Checkpoint, all: Checkpoint[]): string {
  const cut = (name: string) => (name.length > LONGEST_CHOICE ? `${name.slice(0, LONGEST_CHOICE)}…` : name)
  const start = (one: Checkpoint) => one.name?.slice(0, LONGEST_CHOICE) ?? one.id
  const isAmbiguous = all.some((other) => other !== checkpoint && start(other) === start(checkpoint))
  const when = isAmbiguous ? ` · ${new Date(checkpoint.createdAt).toLocaleString()} · ${checkpoint.id}` : ''
  return cut(nameOf(checkpoint)) + when
}

function Differences({ path }: { path: string }): VNode {
  return (
    <Loaded load={useGetOnce<Diff>(path)}>
      {({ items, truncated }) => (
        <>
          {truncated && <p class="remark">There may be more. Compare one folder to see them.</p>}
          <Table name="Differences" columns={['Change', 'Path', 'Size']} rows={items} empty="No file differs.">
            {(item) => (
              <tr key={item.path}>
                <td>
                  <Badge word={item.change} />
                </td>
                <th scope="row" class="code wide">
                  <bdi>{visible(item.path)}</bdi>
                  {item.type === 'directory' && '/'}
                </th>
                <td class="whole">{item.type === 'file' && bytes(item.size)}</td>
              </tr>
            )}
          </Table>
          {items.length > 0 && <SideBySide path={path} />}
        </>
      )}
    </Loaded>
  )
}

export function Comparison({ sandbox, checkpoints }: { sandbox: Sandbox; checkpoints: Checkpoint[] }): VNode | null {
  const [asked, setAsked] = useState<{ path: string; withNow: boolean }>()
  const disk = useDiskVersion(sandbox.id)
  if (!may('use')) return null
  if (checkpoints.length === 0) return <Empty>No checkpoints yet. Take one to roll back to, or to compare with.</Empty>
  function compare(typed: Typed): void {
    const [from = '', to] = [typed.text('from'), typed.text('to')]
    const ends = to ? route`/checkpoints/${from}/diff?to=${to}` : route`/sandboxes/${sandbox.id}/diff?since=${from}`
    setAsked({ path: ends + route`&path=${typed.text('path') ?? '/'}&limit=${MOST}`, withNow: !to })
  }
  const options = () =>
    checkpoints.toReversed().map((checkpoint) => (
      <option key={checkpoint.id} value={checkpoint.id}>
        {choiceOf(checkpoint, checkpoints)}
      </option>
    ))
  return (
    <>
      <h2>Changed files</h2>
      <form
        class="bar"
        onSubmit={(event) => {
          event.preventDefault()
          compare(new Typed(new FormData(event.currentTarget)))
        }}
      >
        <label for="from">From</label>
        <select id="from" name="from">
          {options()}
        </select>
        <label for="to">To</label>
        <select id="to" name="to">
          <option value="">this sandbox now</option>
          {options()}
        </select>
        <label for="under">Under</label>
        <input id="under" name="path" placeholder="/" spellcheck={false} />
        <button>Compare</button>
      </form>
      {asked && (
        <Fragment key={asked}>
          <Differences key={asked.withNow && disk} path={asked.path} />
        </Fragment>
      )}
    </>
  )
}
