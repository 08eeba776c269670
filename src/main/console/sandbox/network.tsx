import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { call, route } from '../api'
import type { EgressLine, Sandbox } from '../documents'
import { clock, visible } from '../format'
import { useLog } from '../live'
import { Action, Button } from '../parts/action'
import { askForPolicy } from '../parts/policy'
import { Badge, Chips, Failure, LinkState, Table } from '../parts/states'

const [MOST_KEPT, MOST_SHOWN] = [5000, 200]

function Remedy({ sandbox, line }: { sandbox: Sandbox; line: EgressLine }): VNode | null {
  const { decision, reason, wouldAllow: rule } = line.now ?? line
  if (line.decision === 'allowed') return null
  if (decision !== 'refused') return <span class="quiet whole">Now {decision.replace('_', ' ')}</span>
  if (reason === 'denied' && line.reason !== 'denied') return <span class="quiet whole">Now denied</span>
  const allow = () => call('POST', route`/sandboxes/${sandbox.id}/network/add`, { allow: [rule] })
  return rule ? <Action run={allow}>Allow {visible(rule)}</Action> : null
}

function Line({ sandbox, line }: { sandbox: Sandbox; line: EgressLine }): VNode {
  const allowed = line.decision === 'allowed'
  const remark = allowed ? line.detail : undefined
  // The only remark that isn't about a failure is on the lookup of a host under an ask rule.
  const failed = remark && !remark.endsWith('need approval') && !line.status && line.receivedBytes === 0
  const request = [line.method, ' ', line.host ?? line.address, line.port && `:${line.port}`, line.path]
    .filter(Boolean)
    .join('')
  const outcome = allowed
    ? [line.status, line.rule && `by ${line.rule}`, line.secrets?.length && `with ${line.secrets.join(', ')}`]
    : [line.reason?.replaceAll('_', ' ')]
  return (
    <tr>
      <td class="whole">{clock(line.time)}</td>
      <td>
        <Badge word={failed ? 'failed' : line.decision} />
      </td>
      <td>{line.protocol}</td>
      <th scope="row" class="code">
        <bdi>{visible(request.trim())}</bdi>
      </th>
      <td title={line.detail}>
        {visible([!failed && outcome.filter(Boolean).join(' '), remark].filter(Boolean).join('; '))}
      </td>
      <td>
        <div class="actions">
          <Remedy sandbox={sandbox} line={line} />
        </div>
      </td>
    </tr>
  )
}

export function Network({ sandbox }: { sandbox: Sandbox }): VNode {
  const log = route`/sandboxes/${sandbox.id}/egress/follow?recheck=true`
  const { lines, link } = useLog<EgressLine>(log, MOST_KEPT, JSON.stringify(sandbox.network))
  const [refusedOnly, setRefusedOnly] = useState(false)
  const shown = lines.filter((line) => !refusedOnly || line.decision === 'refused').slice(-MOST_SHOWN)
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
          <Button onClick={edit}>Edit policy</Button>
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
        <label class="actions">
          <input type="checkbox" checked={refusedOnly} onChange={() => setRefusedOnly(!refusedOnly)} /> Refused only
        </label>
      </div>
      <Failure why={link.state === 'broken' ? link.why : undefined} />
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
    </>
  )
}
