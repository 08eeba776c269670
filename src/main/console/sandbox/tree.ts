// Lays a family of checkpoints and sandboxes out in rows and lanes, as a version history is drawn.
import type { Checkpoint, Sandbox } from '../documents'

export type Point =
  { id: string; checkpoint: Checkpoint; sandbox?: never } | { id: string; sandbox: Sandbox; checkpoint?: never }

export interface Row {
  point: Point
  lane: number
  /** The row that it comes from. */
  from?: number
}

export function layOut(checkpoints: Checkpoint[], sandboxes: Sandbox[]): Row[] {
  const points: Point[] = [
    ...checkpoints.map((checkpoint) => ({ id: checkpoint.id, checkpoint })),
    ...sandboxes.map((sandbox) => ({ id: sandbox.id, sandbox })),
  ]
  const byId = new Map(points.map((point) => [point.id, point]))
  const children = new Map<string | undefined, Point[]>()
  for (const point of points) {
    const parent = byId.get(parentOf(point, byId) ?? '')?.id
    children.set(parent, [...(children.get(parent) ?? []), point])
  }

  const rows: Row[] = []
  const waiting: Row[] = (children.get(undefined) ?? []).map((point) => ({ point, lane: 0 })).reverse()
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    const { point, lane } = row
    const from = rows.push(row) - 1
    const next = children.get(point.id) ?? []
    // The line of the sandbox that took a checkpoint goes straight on, below the branches.
    const owner = point.checkpoint?.sandbox
    const straight = owner
      ? (next.findLast((child) => (child.checkpoint?.sandbox ?? child.id) === owner) ?? next.at(-1))
      : undefined
    if (straight) waiting.push({ point: straight, lane, from })
    const branches = next.filter((child) => child !== straight)
    waiting.push(...branches.map((child) => ({ point: child, lane: lane + 1, from })).reverse())
  }
  return rows
}

/** A fork hangs from its parent until either has moved on to another checkpoint. */
function parentOf({ checkpoint, sandbox }: Point, byId: Map<string, Point>): string | undefined {
  if (checkpoint) return checkpoint.parent
  const parent = byId.get(sandbox.forkedFrom ?? '')?.sandbox
  return parent && parent.checkpoint === sandbox.checkpoint ? parent.id : sandbox.checkpoint
}
