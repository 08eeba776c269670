import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { route } from '../api'
import type { Checkpoint, Diff, Sandbox } from '../documents'
import { bytes, visible } from '../format'
import { useGetOnce } from '../live'
import { Typed } from '../parts/dialog'
import { Badge, Empty, Loaded, Table } from '../parts/states'

const MOST = 1000

export function nameOf(checkpoint: Checkpoint): string {
  return visible(checkpoint.name ?? checkpoint.id)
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
        </>
      )}
    </Loaded>
  )
}

export function Comparison({ sandbox, checkpoints }: { sandbox: Sandbox; checkpoints: Checkpoint[] }): VNode {
  const [asked, setAsked] = useState<{ path: string }>()
  if (checkpoints.length === 0) return <Empty>No checkpoints yet. Take one to roll back to, or to compare with.</Empty>
  function compare(typed: Typed): void {
    const [from = '', to] = [typed.text('from'), typed.text('to')]
    const ends = to ? route`/checkpoints/${from}/diff?to=${to}` : route`/sandboxes/${sandbox.id}/diff?since=${from}`
    setAsked({ path: ends + route`&path=${typed.text('path') ?? '/'}&limit=${MOST}` })
  }
  const options = () =>
    checkpoints.toReversed().map((checkpoint) => (
      <option key={checkpoint.id} value={checkpoint.id}>
        {nameOf(checkpoint)}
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
      {asked && <Differences key={asked} path={asked.path} />}
    </>
  )
}
