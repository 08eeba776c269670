import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { route, send } from '../api'
import { bytes, visible } from '../format'
import { useGetOnce } from '../live'
import { Action } from '../parts/action'
import { Heading, Loaded, Table } from '../parts/states'

const MONTHS_OFFERED = 3
const MOST_SHOWN = 500
const FIGURES = ['vCPU hours', 'Memory, GiB hours', 'Disk, GiB hours', 'Storage, GiB hours', 'Sent', 'Received']

interface UsageLine {
  tenant: string
  labels: Record<string, string>
  vcpuSeconds: number
  memoryGibSeconds: number
  diskGibSeconds: number
  storageGibSeconds: number
  egressSentBytes: number
  egressReceivedBytes: number
}

/** The first day of the month that is this many before the present one, in UTC. */
function firstDay(monthsAgo: number): string {
  const now = new Date()
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - monthsAgo)).toISOString().slice(0, 10)
}

function hours(seconds: number): string {
  return (seconds / 3600).toLocaleString(undefined, { maximumFractionDigits: 2 })
}

async function download(path: string, name: string): Promise<void> {
  const content = await (await send(`${path}&format=csv`)).blob()
  const link = Object.assign(document.createElement('a'), { href: URL.createObjectURL(content), download: name })
  link.click()
  URL.revokeObjectURL(link.href)
}

function Line({ line, label }: { line: UsageLine; label: string }): VNode {
  const [value] = Object.values(line.labels)
  return (
    <tr>
      <th scope="row">{line.tenant}</th>
      {label && <td>{value === undefined ? <span class="quiet">none</span> : <bdi>{visible(value)}</bdi>}</td>}
      <td>{hours(line.vcpuSeconds)}</td>
      <td>{hours(line.memoryGibSeconds)}</td>
      <td>{hours(line.diskGibSeconds)}</td>
      <td>{hours(line.storageGibSeconds)}</td>
      <td>{bytes(line.egressSentBytes)}</td>
      <td>{bytes(line.egressReceivedBytes)}</td>
    </tr>
  )
}

export function UsagePage(): VNode {
  const [monthsAgo, setMonthsAgo] = useState(0)
  const [label, setLabel] = useState('')
  const [from, to] = [firstDay(monthsAgo), firstDay(monthsAgo - 1)]
  const path = route`/usage?from=${from}&to=${to}` + (label && route`&byLabel=${label}`)
  // A report reads a month of records, so it isn't read again at each event.
  const load = useGetOnce<{ items: UsageLine[] }>(path)
  return (
    <>
      <Heading title="Usage">
        <Action needs="read" run={() => download(path, `usage-${from.slice(0, 7)}.csv`)}>
          Download CSV
        </Action>
      </Heading>
      <div class="bar">
        <select aria-label="Month" value={monthsAgo} onChange={(event) => setMonthsAgo(+event.currentTarget.value)}>
          {Array.from({ length: MONTHS_OFFERED }, (_, ago) => (
            <option key={ago} value={ago}>
              {firstDay(ago).slice(0, 7)}
            </option>
          ))}
        </select>
        <input
          type="search"
          aria-label="By label"
          placeholder="By label, such as customer"
          onChange={(event) => setLabel(event.currentTarget.value.trim())}
        />
      </div>
      <Loaded load={load}>
        {({ items }) => (
          <>
            <Table
              name="Usage"
              columns={['Tenant', ...(label ? ['Label'] : []), ...FIGURES]}
              rows={items.slice(0, MOST_SHOWN)}
              empty="Nothing was used in this month."
            >
              {(line) => <Line line={line} label={label} />}
            </Table>
            {items.length > MOST_SHOWN && <p class="remark">The CSV has all {items.length} lines.</p>}
          </>
        )}
      </Loaded>
    </>
  )
}
