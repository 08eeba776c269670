import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Sandbox } from '../documents'
import { Action } from '../parts/action'
import { ask, confirm, Field } from '../parts/dialog'
import { go, place } from '../place'

const WHAT_GOES = 'Its disk and its automatic checkpoints go for good. Checkpoints that you took or kept stay.'

function askToFork(path: string): void {
  ask({
    title: 'Fork',
    body: (
      <Field
        label="Copies"
        name="count"
        kind="number"
        value={1}
        required
        hint="Each has its files and running processes."
      />
    ),
    verb: 'Fork',
    submit: (typed) => call('POST', `${path}/fork`, { count: typed.number('count') }),
  })
}

export function SandboxActions({ sandbox: { id, state } }: { sandbox: Sandbox }): VNode {
  const path = route`/sandboxes/${id}`
  const inMemory = state === 'running' || state === 'paused'
  async function remove(): Promise<void> {
    await call('DELETE', path)
    if (place.get().parts[1] === id) go('/sandboxes')
  }
  return (
    <>
      <Action run={() => call('POST', `${path}/${state === 'running' ? 'pause' : 'resume'}`)}>
        {state === 'running' ? 'Pause' : 'Resume'}
      </Action>
      {inMemory && <Action run={() => call('POST', `${path}/suspend`)}>Suspend</Action>}
      {(inMemory || state === 'suspended') && <button onClick={() => askToFork(path)}>Fork</button>}
      <button onClick={() => confirm('Delete', `sandbox ${id}`, WHAT_GOES, remove)}>Delete</button>
    </>
  )
}
