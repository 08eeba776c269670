import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { get, setTenant, tenant } from '../api'
import { useCell } from '../cell'
import type { Page } from '../documents'
import { go, place } from '../place'

/** Lets an operator act for another tenant. */
export function TenantSwitch({ own }: { own: string }): VNode {
  const chosen = useCell(tenant) ?? own
  const [names, setNames] = useState<string[]>([])
  // After a failure it keeps the names that it has, and the page below says why.
  const read = () =>
    get<Page<{ name: string }>>('/tenants').then(
      ({ items }) => setNames(items.map(({ name }) => name)),
      () => {},
    )
  useEffect(() => void read(), [])
  function choose(name: string): void {
    setTenant(name === own ? null : name)
    go(`/${place.get().parts[0] ?? ''}`)
  }
  return (
    <select
      aria-label="Tenant"
      class={chosen === own ? undefined : 'foreign'}
      value={chosen}
      onFocus={read}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      {[...new Set([own, ...names, chosen])].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  )
}
