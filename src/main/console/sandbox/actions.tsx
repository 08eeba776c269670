import type { ComponentChildren, VNode } from 'preact'
import { call, Refusal, route } from '../api'
import type { Page, Sandbox } from '../documents'
import { Action, Button } from '../parts/action'
import { ask, confirm, Field, type Typed } from '../parts/dialog'
import { tell } from '../parts/notices'
import { go, place } from '../place'

const WHAT_GOES = 'Its disk and its automatic checkpoints go for good. Checkpoints that you took or kept stay.'
const ALREADY_MADE = 'your earlier attempt did create a sandbox, with the values that it had; close this form to see it'
const MOST_LINKS = 5

/** The form has one idempotency key, so trying again after a lost reply never makes a second sandbox. */
export function askToCreate(title: string, body: ComponentChildren, request: (typed: Typed) => object): void {
  const headers = { 'Idempotency-Key': crypto.getRandomValues(new Uint32Array(4)).join('-') }
  const submit = (typed: Typed) =>
    call<Sandbox>('POST', '/sandboxes', request(typed), headers).catch((thrown) => {
      throw thrown instanceof Refusal && thrown.code === 'idempotency_key_reused' ? new Error(ALREADY_MADE) : thrown
    })
  ask({ title, body, verb: 'Create', submit, done: ({ id }) => go(route`/sandboxes/${id}`) })
}

function tellOfCopies(parent: string, copies: Sandbox[]): void {
  tell(
    <>
      Forked into{' '}
      {copies.slice(0, MOST_LINKS).map(({ id, name }, at) => [
        at > 0 && ', ',
        <a class="code" href={route`#/sandboxes/${id}`}>
          {name ?? id}
        </a>,
      ])}
      {copies.length > MOST_LINKS && [
        ' and ',
        <a href={route`#/sandboxes/${parent}/checkpoints`}>{copies.length - MOST_LINKS} more</a>,
      ]}
      .
    </>,
  )
}

function askToFork(id: string): void {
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
    submit: (typed) => call<Page<Sandbox>>('POST', route`/sandboxes/${id}/fork`, { count: typed.number('count') }),
    done: ({ items }) => tellOfCopies(id, items),
  })
}

/** Each button has one meaning and one place in every state, so that a second click never undoes the first. */
export function SandboxActions({ sandbox: { id, name, state } }: { sandbox: Sandbox }): VNode {
  const path = route`/sandboxes/${id}`
  const inMemory = state === 'running' || state === 'paused'
  async function remove(): Promise<void> {
    await call('DELETE', path)
    if (place.get().parts[1] === id) go('/sandboxes')
  }
  return (
    <>
      <Action disabled={state !== 'running'} run={() => call('POST', `${path}/pause`)}>
        Pause
      </Action>
      <Action disabled={state === 'running'} run={() => call('POST', `${path}/resume`)}>
        Resume
      </Action>
      <Action disabled={!inMemory} run={() => call('POST', `${path}/suspend`)}>
        Suspend
      </Action>
      <Button disabled={!inMemory && state !== 'suspended'} onClick={() => askToFork(id)}>
        Fork
      </Button>
      <Button onClick={() => confirm('Delete', `sandbox ${name ?? id}`, WHAT_GOES, remove)}>Delete</Button>
    </>
  )
}
