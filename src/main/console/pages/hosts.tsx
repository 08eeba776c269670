import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Host, HostUsage } from '../documents'
import { mib, visible } from '../format'
import { useGet } from '../live'
import { Action, Button } from '../parts/action'
import { confirm } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Badge, Heading, Table } from '../parts/states'

function Share({ label, used, total }: { label: string; used: number; total: number }): VNode {
  return (
    <td class="whole">
      <meter value={used} max={total} aria-label={label} /> {mib(used)} of {mib(total)}
    </td>
  )
}

/** The host itself measures these, so it must be up. */
function Usage({ path }: { path: string }): VNode {
  const { data, error } = useGet<HostUsage>(`${path}/usage`)
  if (!data || error) {
    return (
      <td colSpan={2} class="quiet" title={error}>
        {error ? 'unknown' : 'Loading…'}
      </td>
    )
  }
  const { totalMemoryMib, availableMemoryMib, usedDiskMib, availableDiskMib } = data
  return (
    <>
      <Share label="Memory in use" used={totalMemoryMib - availableMemoryMib} total={totalMemoryMib} />
      <Share label="Disk in use" used={usedDiskMib} total={usedDiskMib + availableDiskMib} />
    </>
  )
}

function Row({ host }: { host: Host }): VNode {
  const path = route`/hosts/${host.id}`
  const taken = host.memoryMib - host.freeMemoryMib
  const drain = () =>
    confirm('Drain', visible(host.name), 'Its sandboxes move to other hosts, and it takes no new ones.', () =>
      call('POST', `${path}/drain`),
    )
  return (
    <tr>
      <th scope="row">
        {visible(host.name)} <span class="quiet">{host.version}</span>
      </th>
      <td>
        <Badge word={host.state} /> {host.draining && <Badge word="draining" />}{' '}
        {!host.hasRoom && <Badge word="full" />}
        {host.notice && <div class="quiet">{visible(host.notice)}</div>}
      </td>
      <td>{host.sandboxes}</td>
      <td>{host.cpus}</td>
      {host.state === 'ready' ? (
        <Usage path={path} />
      ) : (
        <td colSpan={2} class="quiet">
          unknown
        </td>
      )}
      <td class="whole">
        {mib(taken)} <span class="quiet">of at most {mib(host.memoryMib)}</span>
      </td>
      <td>
        <div class="actions">
          {host.draining && (
            <Action needs="operator" run={() => call('POST', `${path}/undrain`)}>
              Undrain
            </Action>
          )}
          {!host.draining && host.id !== 'local' && (
            <Button needs="operator" onClick={drain}>
              Drain
            </Button>
          )}
        </div>
      </td>
    </tr>
  )
}

export function HostsPage(): VNode {
  return (
    <>
      <Heading title="Hosts" />
      <Paged<Host> path="/hosts">
        {(hosts) => (
          <Table
            name="Hosts"
            columns={[
              'Name',
              'State',
              'Sandboxes',
              'CPUs',
              'Memory in use',
              'Disk in use',
              'Memory promised',
              'Actions',
            ]}
            rows={hosts}
            empty="No hosts."
          >
            {(host) => <Row key={host.id} host={host} />}
          </Table>
        )}
      </Paged>
      <p class="quiet">
        A host promises its sandboxes more memory than it has, since they share pages and touch few of them.
      </p>
    </>
  )
}
