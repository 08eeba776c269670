import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Host } from '../documents'
import { mib, visible } from '../format'
import { Action } from '../parts/action'
import { confirm } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Badge, Heading, Table } from '../parts/states'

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
      <td class="whole">
        <meter value={taken} max={host.memoryMib} aria-label="Memory promised" /> {mib(taken)} of {mib(host.memoryMib)}
      </td>
      <td class="whole">{mib(host.freeStoreMib)}</td>
      <td>
        <div class="actions">
          {host.draining && <Action run={() => call('POST', `${path}/undrain`)}>Undrain</Action>}
          {!host.draining && host.id !== 'local' && <button onClick={drain}>Drain</button>}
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
            columns={['Name', 'State', 'Sandboxes', 'CPUs', 'Memory promised', 'Free store', 'Actions']}
            rows={hosts}
            empty="No hosts."
          >
            {(host) => <Row key={host.id} host={host} />}
          </Table>
        )}
      </Paged>
    </>
  )
}
