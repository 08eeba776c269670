import type { ComponentChildren, VNode } from 'preact'
import { call, route } from '../api'
import type { Page, Reading, Sandbox } from '../documents'
import { bytes, mib, visible } from '../format'
import { useGet } from '../live'
import { Button } from '../parts/action'
import { Chart } from '../parts/chart'
import { ask, Field } from '../parts/dialog'
import { Empty, Labels, Loaded, When } from '../parts/states'
import { askForNameAndLabels } from './naming'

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

function askToResize(sandbox: Sandbox): void {
  ask({
    title: 'Resize',
    body: (
      <>
        <div class="beside">
          <Field label="vCPUs" name="cpus" kind="number" value={sandbox.cpus} />
          <Field label="Memory, MiB" name="memoryMib" kind="number" value={sandbox.memoryMib} />
        </div>
        <Field label="Disk, MiB" name="diskMib" kind="number" value={sandbox.diskMib} hint="It can only grow." />
        <p>
          <label>
            <input type="checkbox" name="reboot" /> Allow a reboot
          </label>
          <br />
          <small>Other vCPUs or memory need one. Files stay, and processes end.</small>
        </p>
      </>
    ),
    verb: 'Resize',
    submit: (typed) => {
      // A value that was left alone isn't sent, since another client may have changed it meanwhile.
      const changed = (['cpus', 'memoryMib', 'diskMib'] as const).filter((name) => typed.number(name) !== sandbox[name])
      return call('POST', route`/sandboxes/${sandbox.id}/resize`, {
        ...Object.fromEntries(changed.map((name) => [name, typed.number(name)])),
        reboot: typed.text('reboot') !== undefined,
      })
    },
  })
}

export function Overview({ sandbox }: { sandbox: Sandbox }): VNode {
  const readings = useGet<Page<Reading>>(route`/sandboxes/${sandbox.id}/metrics`, READING_MILLIS)
  const facts: Record<string, ComponentChildren> = {
    Id: <span class="code">{sandbox.id}</span>,
    Name: (
      <>
        {sandbox.name ?? 'none'} <Button onClick={() => askForNameAndLabels(sandbox)}>Edit name and labels</Button>
      </>
    ),
    Template: visible(sandbox.template),
    Size: (
      <>
        {sandbox.cpus} vCPU, {mib(sandbox.memoryMib)} of memory, {mib(sandbox.diskMib)} of disk{' '}
        <Button onClick={() => askToResize(sandbox)}>Resize</Button>
      </>
    ),
    Labels: Object.keys(sandbox.labels).length > 0 ? <Labels labels={sandbox.labels} /> : 'none',
    ...(sandbox.volumes && {
      'Volumes (not in checkpoints)': sandbox.volumes.map(({ name, path, readOnly, subpath }) => (
        <div>{visible(`${name}${subpath ? `/${subpath}` : ''} at ${path}${readOnly ? ', read-only' : ''}`)}</div>
      )),
    }),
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
