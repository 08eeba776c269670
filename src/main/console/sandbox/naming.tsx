import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Sandbox } from '../documents'
import { ask, Field, type Typed } from '../parts/dialog'

/** The server refuses to change a reserved label, and the form would alter one that doesn't fit on a line as it is. */
const isEditable = ([key, value]: [string, string]) =>
  !key.startsWith('firepit.') && [key, value].every((text) => text === text.trim() && !/[\r\n]/.test(text))

export function NameField({ value }: { value?: string }): VNode {
  return <Field label="Name" name="name" value={value} hint="Lower-case letters, digits, - and _. It works as an id." />
}

/** Sends only what was changed in the form, so that it undoes nobody else's change. */
export function askForNameAndLabels(sandbox: Sandbox): void {
  const shown = new Map(Object.entries(sandbox.labels).filter(isEditable))
  function submit(typed: Typed): Promise<unknown> {
    const [name, wanted] = [typed.text('name'), new Map(Object.entries(typed.pairs('labels')))]
    const changed = [...shown.keys(), ...wanted.keys()].filter((key) => shown.get(key) !== wanted.get(key))
    return call('PATCH', route`/sandboxes/${sandbox.id}`, {
      name: name === sandbox.name ? undefined : (name ?? null),
      labels: Object.fromEntries(changed.map((key) => [key, wanted.get(key) ?? null])),
    })
  }
  const lines = [...shown].map((pair) => pair.join('=')).join('\n')
  const body = (
    <>
      <NameField value={sandbox.name} />
      <Field label="Labels" name="labels" kind="lines" value={lines} hint="One name=value on each line." />
    </>
  )
  ask({ title: 'Name and labels', body, verb: 'Save', submit })
}
