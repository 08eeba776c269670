import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { call, route } from '../api'
import type { EgressLine, Sandbox } from '../documents'
import { clock, visible } from '../format'
import { useLog } from '../live'
import { Action } from '../parts/action'
import { askForPolicy } from '../parts/policy'
import { Badge, Chips, Failure, LinkState, Table } from '../parts/states'

const [MOST_KEPT, MOST_SHOWN] = [5000, 200]

function Line({ sandbox, line }: { sandbox: Sandbox; line: EgressLine }): VNode {
  const rule = line.wouldAllow
  const request = [line.method, ' ', line.host ?? line.address, line.port && `:${line.port}`, line.path]
    .filter(Boolean)
    .join('')
  const outcome =
    line.decision === 'allowed'
      ? [line.status, line.rule && `by ${line.rule}`, line.secrets?.length && `with ${line.secrets.join(', ')}`]
      : [line.reason?.replaceAll('_', ' ')]
  return (
    <tr>
      <td class="whole">{clock(line.time)}</td>
      <td>
        <Badge word={line.decision} />
      </td>
      <td>{line.protocol}</td>
      <th scope="row" class="code">
        <bdi>{visible(request.trim())}</bdi>
      </th>
      <td title={line.detail}>{visible(outcome.filter(Boolean).join(' '))}</td>
      <td>
        <div class="actions">
          {rule &&
            (sandbox.network.allow?.includes(rule) ? (
              <span class="quiet">Now allowed</span>
            ) : (
              <Action run={() => call('POST', route`/sandboxes/${sandbox.id}/network/add`, { allow: [rule] })}>
                Allow {visible(rule)}
              </Action>
            ))}
        </div>
      </td>
    </tr>
  )
}

export function Network({ sandbox }: { sandbox: Sandbox }): VNode {
  const { lines, link } = useLog<EgressLine>(route`/sandboxes/${sandbox.id}/egress/follow`, MOST_KEPT)
  const [refusedOnly, setRefusedOnly] = useState(false)
  // Rows that moved under the pointer would have a click allow a host that the guest chose.
  const [held, setHeld] = useState<EgressLine[]>()
  const shown = (held ?? lines).filter((line) => !refusedOnly || line.decision === 'refused').slice(-MOST_SHOWN)
  const { allow = [], ask = [], deny = [], profiles = [], secrets = [], headers } = sandbox.network
  const lists = {
    Allow: allow,
    'Ask first': ask,
    Deny: deny,
    Profiles: profiles,
    Secrets: secrets,
    ...(headers && { Headers: headers }),
  }
  const edit = () => askForPolicy(route`/sandboxes/${sandbox.id}/network`, sandbox.network)
  return (
    <>
      <div class="bar">
        <h2>Policy</h2>
        <div class="actions">
          <button onClick={edit}>Edit policy</button>
        </div>
      </div>
      <dl class="card padded">
        {Object.entries(lists).map(([name, texts]) => [
          <dt>{name}</dt>,
          <dd>
            <Chips texts={texts} none="none" />
          </dd>,
        ])}
      </dl>
      <div class="bar">
        <h2>Egress log</h2>
        <LinkState link={link} />
        {held && held.at(-1) !== lines.at(-1) && (
          <span class="quiet">New lines wait while the pointer is on a button.</span>
        )}
        <label class="actions">
          <input type="checkbox" checked={refusedOnly} onChange={() => setRefusedOnly(!refusedOnly)} /> Refused only
        </label>
      </div>
      <Failure why={link.state === 'broken' ? link.why : undefined} />
      <div
        onPointerOver={({ target }) => setHeld(target instanceof HTMLButtonElement ? (held ?? lines) : undefined)}
        onPointerLeave={() => setHeld(undefined)}
      >
        <Table
          name="Egress log"
          columns={['Time', 'Decision', 'Protocol', 'Request', 'Outcome', 'Actions']}
          rows={shown.reverse()}
          empty={
            link.state === 'connecting'
              ? 'Loading…'
              : 'Nothing yet. Attempts to reach the network show here as they happen.'
          }
        >
          {(line) => <Line key={line.number} sandbox={sandbox} line={line} />}
        </Table>
      </div>
    </>
  )
}
