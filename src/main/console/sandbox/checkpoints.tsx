import type { ComponentChildren, VNode } from 'preact'
import { call, route } from '../api'
import type { Checkpoint, Page, Sandbox } from '../documents'
import { bytes, visible } from '../format'
import { useGet } from '../live'
import { Action, Button } from '../parts/action'
import { ask, confirm, Field } from '../parts/dialog'
import { Badge, Loaded, When } from '../parts/states'
import { useSteady } from '../parts/steady'
import { Comparison, nameOf } from './diff'
import { layOut, type Row } from './tree'

const MOST = 1000
/** The row's height is in the style sheet too. */
const [ROW, LANE] = [44, 24]

function Graph({ rows, current }: { rows: Row[]; current: string }): VNode {
  const x = (lane: number) => LANE * (lane + 0.5)
  const y = (row: number) => ROW * (row + 0.5)
  return (
    <svg width={LANE * (Math.max(...rows.map((row) => row.lane)) + 1)} height={ROW * rows.length} aria-hidden="true">
      {rows.map(({ lane, from = -1 }, at) => {
        const start = rows[from]?.lane
        const end =
          start === lane ? `V${y(at)}` : `V${y(at) - LANE / 2}q0,${LANE / 2} ${LANE / 2},${LANE / 2}H${x(lane)}`
        return start !== undefined && <path d={`M${x(start)},${y(from)}${end}`} />
      })}
      {rows.map(({ point, lane }, at) =>
        point.checkpoint ? (
          <circle cx={x(lane)} cy={y(at)} r="6" />
        ) : (
          <rect
            class={point.id === current ? 'current' : undefined}
            x={x(lane) - 7}
            y={y(at) - 7}
            width="14"
            height="14"
            rx="3"
          />
        ),
      )}
    </svg>
  )
}

export function factsOf({ origin, kept, kind }: Checkpoint): string[] {
  return [
    origin === 'rollback' && 'saved by a rollback',
    origin !== 'request' && (kept ? 'kept' : 'automatic'),
    kind === 'disk' && 'disk only',
  ].filter((fact) => fact !== false)
}

export function CheckpointActions({
  checkpoint,
  children,
}: {
  checkpoint: Checkpoint
  children: ComponentChildren
}): VNode {
  const path = route`/checkpoints/${checkpoint.id}`
  const askToDelete = () =>
    confirm('Delete', `checkpoint ${nameOf(checkpoint)}`, 'No other checkpoint or sandbox is harmed.', () =>
      call('DELETE', path),
    )
  return (
    <div class="actions">
      {!checkpoint.kept && <Action run={() => call('POST', `${path}/keep`)}>Keep</Action>}
      {children}
      <Button onClick={askToDelete}>Delete</Button>
    </div>
  )
}

function CheckpointLine({ checkpoint, sandbox }: { checkpoint: Checkpoint; sandbox: string }): VNode {
  const name = nameOf(checkpoint)
  const askToRollBack = () =>
    ask({
      title: `Roll back to ${name}?`,
      body: <p>The sandbox's present state is saved as a checkpoint first, so you can come back to it.</p>,
      verb: 'Roll back',
      submit: () => call('POST', route`/sandboxes/${sandbox}/rollback`, { checkpoint: checkpoint.id }),
    })
  const size = checkpoint.ownBytes === undefined ? [] : [`${bytes(checkpoint.ownBytes)} of its own`]
  return (
    <>
      <strong title={`${name} (${checkpoint.id})`}>
        <bdi>{name}</bdi>
      </strong>
      <span class="quiet">
        <When time={checkpoint.createdAt} />
        {[...factsOf(checkpoint), ...size].map((fact) => ` · ${fact}`)}
      </span>
      <CheckpointActions checkpoint={checkpoint}>
        <Button onClick={askToRollBack}>Roll back</Button>
      </CheckpointActions>
    </>
  )
}

function Tree({ points, current }: { points: Row[]; current: string }): VNode {
  const withParents = points.map((row) => ({ ...row, parent: points[row.from ?? -1]?.point.id }))
  const { items, handlers } = useSteady(withParents, (row) => row.point.id)
  const places = new Map(items.map(({ key }, at) => [key, at]))
  const rows = items.map(({ item, gone }) => ({ ...item, from: places.get(item.parent), gone }))
  return (
    <div class="card scroll tree">
      <Graph rows={rows} current={current} />
      <ol aria-label="Checkpoints and forks" {...handlers}>
        {rows.map(({ point: { id, checkpoint, sandbox }, from = -1, gone }) => {
          const parent = rows[from]?.point
          return (
            <li key={id} class={gone ? 'gone' : undefined}>
              {checkpoint && <CheckpointLine checkpoint={checkpoint} sandbox={current} />}
              {sandbox && (
                <>
                  <a class="code" href={route`#/sandboxes/${id}/checkpoints`}>
                    {id}
                  </a>
                  <Badge word={sandbox.state} />
                  <span class="quiet">
                    {[
                      id === current && 'this sandbox',
                      sandbox.forkedFrom && 'a fork',
                      visible(sandbox.labels.name ?? ''),
                    ]
                      .filter(Boolean)
                      .join(' · ')}
                  </span>
                </>
              )}
              {parent && (
                <span class="unseen">It comes from {parent.checkpoint ? nameOf(parent.checkpoint) : parent.id}.</span>
              )}
            </li>
          )
        })}
      </ol>
    </div>
  )
}

export function Checkpoints({ sandbox }: { sandbox: Sandbox }): VNode {
  const family = route`?lineage=${sandbox.lineage}&limit=${MOST}`
  const checkpoints = useGet<Page<Checkpoint>>(`/checkpoints${family}`)
  const sandboxes = useGet<Page<Sandbox>>(`/sandboxes${family}`)
  const askForCheckpoint = () =>
    ask({
      title: 'Take a checkpoint',
      body: <Field label="Name" name="name" hint="Optional. It saves memory and disk, and the sandbox goes on." />,
      verb: 'Take',
      submit: (typed) => call('POST', route`/sandboxes/${sandbox.id}/checkpoints`, { name: typed.text('name') }),
    })
  const both = checkpoints.data && sandboxes.data && ([checkpoints.data, sandboxes.data] as const)
  return (
    <>
      <div class="bar">
        <h2>Checkpoints and forks</h2>
        <div class="actions">
          <Button primary onClick={askForCheckpoint}>
            Take a checkpoint
          </Button>
        </div>
      </div>
      <Loaded load={{ data: both, error: checkpoints.error ?? sandboxes.error }}>
        {([saved, living]) => (
          <>
            {(saved.next || living.next) && (
              <p class="remark">Only the first {MOST} checkpoints and sandboxes are shown.</p>
            )}
            {saved.items.length + living.items.length > 0 && (
              <Tree points={layOut(saved.items, living.items)} current={sandbox.id} />
            )}
            <Comparison sandbox={sandbox} checkpoints={saved.items} />
          </>
        )}
      </Loaded>
    </>
  )
}
