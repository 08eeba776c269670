import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Key, Page } from '../documents'
import { visible } from '../format'
import { useGet } from '../live'
import { ask, confirm, Field, RulesField, type Typed } from '../parts/dialog'
import { askForPolicy } from '../parts/policy'
import { Badge, Chips, Heading, Loaded, Table, When } from '../parts/states'

const ONLY_NEW_SANDBOXES = 'Sandboxes that the key makes or forks from now on get this. Those that exist keep theirs.'

async function create(typed: Typed): Promise<void> {
  const days = typed.number('days')
  const made = await call<Key>('POST', '/keys', {
    name: typed.text('name'),
    scope: typed.text('scope'),
    ttlSeconds: days && days * 86_400,
    network: { allow: typed.lines('allow'), secrets: typed.lines('secrets') },
  })
  ask({
    title: 'Copy the key now',
    body: <Field label="Key" name="key" value={made.key} hint="It can't be shown again." />,
  })
}

function askForKey(): void {
  const body = (
    <>
      <Field label="Name" name="name" required hint="What it is for." />
      <div class="beside">
        <Field label="Scope" name="scope" choices={['use', 'read', 'admin', 'agent']} hint="agent opens MCP alone." />
        <Field label="Days" name="days" kind="number" hint="Default: as long as your key." />
      </div>
      <RulesField label="Hosts that an agent may reach" name="allow" />
      <Field label="Secrets for an agent" name="secrets" kind="lines" hint="One name on each line." />
    </>
  )
  ask({ title: 'New key', body, verb: 'Make', submit: create })
}

function Row({ shown: key }: { shown: Key }): VNode {
  const revoke = () => call('DELETE', route`/keys/${key.id}`)
  const edit = () => askForPolicy(route`/keys/${key.id}/network`, key.network ?? {}, ONLY_NEW_SANDBOXES)
  const { allow = [], deny = [], profiles = [], secrets = [] } = key.network ?? {}
  return (
    <tr>
      <th scope="row">
        <bdi>{visible(key.name)}</bdi>
      </th>
      <td class="code">…{key.ending}</td>
      <td>
        {key.scope}{' '}
        <Chips
          texts={[
            ...allow,
            ...(key.network?.ask ?? []).map((rule) => `ask ${rule}`),
            ...deny.map((rule) => `deny ${rule}`),
            ...profiles.map((name) => `profile ${name}`),
            ...secrets.map((name) => `secret ${name}`),
          ]}
        />
      </td>
      <td>
        <Badge word={key.state} />
      </td>
      <td>{key.expiresAt ? <When time={key.expiresAt} /> : 'never'}</td>
      <td>
        <div class="actions">
          {key.state === 'active' && key.network && <button onClick={edit}>Edit policy</button>}
          {key.state === 'active' && (
            <button
              onClick={() =>
                confirm('Revoke', `key ${visible(key.name)}`, 'Its calls and streams end at once.', revoke)
              }
            >
              Revoke
            </button>
          )}
        </div>
      </td>
    </tr>
  )
}

export function KeysPage(): VNode {
  return (
    <>
      <Heading title="Keys">
        <button class="primary" onClick={askForKey}>
          New key
        </button>
      </Heading>
      <Loaded load={useGet<Page<Key>>('/keys')}>
        {({ items }) => (
          <Table
            name="Keys"
            columns={['Name', 'Ends in', 'Scope', 'State', 'Expires', 'Actions']}
            rows={items}
            empty="No keys yet. The one in the server's settings isn't listed."
          >
            {(key) => <Row key={key.id} shown={key} />}
          </Table>
        )}
      </Loaded>
    </>
  )
}
