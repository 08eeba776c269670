import type { ComponentChildren, VNode } from 'preact'
import { route } from '../api'
import type { Page, Reading, Sandbox } from '../documents'
import { bytes, mib, visible } from '../format'
import { useGet } from '../live'
import { Chart } from '../parts/chart'
import { Empty, Labels, Loaded, When } from '../parts/states'

const READING_MILLIS = 3000

function Charts({ readings }: { readings: Reading[] }): VNode {
  const last = readings.at(-1)
  if (!last) return <Empty>No readings: they are taken while it runs.</Empty>
  const series = (value: (reading: Reading) => number) =>
    readings.map((reading) => ({ time: Date.parse(reading.time), value: value(reading) }))
  return (
    <div class="charts">
      <Chart
        title="CPU"
        points={series((reading) => reading.cpuPercent)}
        most={100}
        show={(value) => `${Math.round(value)}%`}
      />
      <Chart
        title="Memory"
        points={series((reading) => reading.memoryUsedBytes)}
        most={last.memoryTotalBytes}
        show={bytes}
      />
      <Chart title="Disk" points={series((reading) => reading.diskUsedBytes)} most={last.diskTotalBytes} show={bytes} />
    </div>
  )
}

export function Overview({ sandbox }: { sandbox: Sandbox }): VNode {
  const readings = useGet<Page<Reading>>(route`/sandboxes/${sandbox.id}/metrics`, READING_MILLIS)
  const facts: Record<string, ComponentChildren> = {
    Template: visible(sandbox.template),
    Size: `${sandbox.cpus} vCPU, ${mib(sandbox.memoryMib)} of memory, ${mib(sandbox.diskMib)} of disk`,
    Labels: Object.keys(sandbox.labels).length > 0 ? <Labels labels={sandbox.labels} /> : 'none',
    Host: sandbox.host,
    Created: <When time={sandbox.createdAt} />,
    Expires: sandbox.expiresAt ? <When time={sandbox.expiresAt} /> : 'never',
    ...(sandbox.forkedFrom && {
      'Forked from': <a href={route`#/sandboxes/${sandbox.forkedFrom}`}>{sandbox.forkedFrom}</a>,
    }),
  }
  return (
    <>
      <Loaded load={readings}>{(page) => <Charts readings={page.items} />}</Loaded>
      <dl class="card padded">{Object.entries(facts).map(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>
    </>
  )
}
