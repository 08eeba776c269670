import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { route } from '../api'
import type { Page, Sandbox, Template } from '../documents'
import { mib, visible } from '../format'
import { useGetOnce } from '../live'
import { Button } from '../parts/action'
import { Field, RulesField, type Typed } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Badge, Heading, Labels, Table, When } from '../parts/states'
import { go } from '../place'
import { askToCreate, SandboxActions } from '../sandbox/actions'
import { NameField } from '../sandbox/naming'

const STATES = ['running', 'paused', 'suspended', 'stopped', 'failed', 'lost']

function NewSandbox(): VNode {
  const templates = useGetOnce<Page<Template>>('/templates').data?.items ?? []
  const names = templates.flatMap(({ name, tags }) =>
    tags.map(({ tag }) => (tag === 'default' ? name : `${name}:${tag}`)),
  )
  return (
    <>
      <Field label="Template" name="template" choices={[...new Set(['base', ...names])]} />
      <div class="beside">
        <Field label="vCPUs" name="cpus" kind="number" hint="Default: the template's." />
        <Field label="Memory, MiB" name="memoryMib" kind="number" hint="Default: the template's." />
      </div>
      <Field label="Labels" name="labels" kind="lines" hint="One name=value on each line." />
      <RulesField label="Allowed hosts" name="allow" />
      <NameField />
    </>
  )
}

function request(typed: Typed): object {
  return {
    name: typed.text('name'),
    template: typed.text('template'),
    cpus: typed.number('cpus'),
    memoryMib: typed.number('memoryMib'),
    labels: typed.pairs('labels'),
    network: { allow: typed.lines('allow') },
  }
}

function Filters({ state, label }: { state: string; label: string }): VNode {
  const box = useRef<HTMLInputElement>(null)
  // It follows the address, as after Back, but a redraw must not undo typing.
  useLayoutEffect(() => void (box.current && (box.current.value = label)), [state, label])
  function apply(event: Event & { currentTarget: HTMLFormElement }): void {
    event.preventDefault()
    const given = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()])
    go(`/sandboxes?${new URLSearchParams(given.filter(([, value]) => value))}`)
  }
  return (
    <form class="bar" role="search" onSubmit={apply} onChange={apply}>
      <select name="state" aria-label="State" value={state}>
        <option value="">Any state</option>
        {STATES.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <input ref={box} name="label" type="search" aria-label="Label" placeholder="Label, as name=value" />
    </form>
  )
}

export function SandboxesPage({ query }: { query: URLSearchParams }): VNode {
  const [state, label] = [query.get('state') ?? '', query.get('label') ?? '']
  const filter = [
    'newestFirst=true',
    state && route`state=${state}`,
    label && route`label=${label.replace(/\s*=\s*/, '=')}`,
  ]
    .filter(Boolean)
    .join('&')
  const empty = state || label ? 'No sandbox matches.' : 'No sandboxes yet. Create one here, or with `firepit create`.'
  return (
    <>
      <Heading title="Sandboxes">
        <Button primary onClick={() => askToCreate('New sandbox', <NewSandbox />, request)}>
          New sandbox
        </Button>
      </Heading>
      <Filters state={state} label={label} />
      <Paged<Sandbox> key={filter} path="/sandboxes" query={filter}>
        {(sandboxes) => (
          <Table
            name="Sandboxes"
            columns={['Name or id', 'State', 'Template', 'Size', 'Labels', 'Created', 'Actions']}
            rows={sandboxes}
            empty={empty}
          >
            {(sandbox) => (
              <tr key={sandbox.id}>
                <th scope="row">
                  <a class="code" href={route`#/sandboxes/${sandbox.id}`}>
                    {sandbox.name ?? sandbox.id}
                  </a>
                </th>
                <td>
                  <Badge word={sandbox.state} />
                </td>
                <td>{visible(sandbox.template)}</td>
                <td>
                  <span class="whole">{sandbox.cpus} vCPU,</span> <span class="whole">{mib(sandbox.memoryMib)}</span>
                </td>
                <td>
                  <Labels labels={sandbox.labels} />
                </td>
                <td>
                  <When time={sandbox.createdAt} />
                </td>
                <td>
                  <div class="actions">
                    <SandboxActions sandbox={sandbox} />
                  </div>
                </td>
              </tr>
            )}
          </Table>
        )}
      </Paged>
    </>
  )
}
