import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Key, Page } from '../documents'
import { visible } from '../format'
import { useGet } from '../live'
import { Button } from '../parts/action'
import { ask, confirm, CopyField, Field, invalid, RulesField, type Typed } from '../parts/dialog'
import { askForPolicy } from '../parts/policy'
import { Badge, Chips, Heading, Loaded, Table, When } from '../parts/states'
import { whoami } from '../whoami'

const ONLY_NEW_SANDBOXES = 'Sandboxes that the key makes or forks from now on get this. Those that exist keep theirs.'
const MOST_DAYS = Math.floor(2 ** 31 / 86_400)
const OWN_KEY =
  'This is the key that you are signed in with. You will be signed out, and will need another key to come back.'

async function create(typed: Typed): Promise<void> {
  const days = typed.number('ttlSeconds')
  // The API's own refusal would give its limits in seconds.
  if (days !== undefined && (days < 1 || days > MOST_DAYS)) throw invalid('ttlSeconds', `must be 1 to ${MOST_DAYS}`)
  const made = await call<Key>('POST', '/keys', {
    name: typed.text('name'),
    scope: typed.text('scope'),
    ttlSeconds: days && days * 86_400,
    network: { allow: typed.lines('allow'), secrets: typed.lines('secrets') },
  })
  ask({
    title: 'Copy the key now',
    body: <CopyField label="Key" value={made.key ?? ''} hint="It can't be shown again." />,
  })
}

function askForKey(): void {
  const body = (
    <>
      <Field label="Name" name="name" required hint="What it is for." />
      <div class="beside">
        <Field label="Scope" name="scope" choices={['use', 'read', 'admin', 'agent']} hint="agent opens MCP alone." />
        <Field label="Days" name="ttlSeconds" kind="number" hint="Default: as long as your key." />
      </div>
      <RulesField label="Hosts that an agent may reach" name="allow" />
      <Field label="Secrets for an agent" name="secrets" kind="lines" hint="One name on each line." />
    </>
  )
  ask({ title: 'New key', body, verb: 'Make', submit: create })
}

function Row({ shown: key }: { shown: Key }): VNode {
  const revoke = () => call('DELETE', route`/keys/${key.id}`)
  const isOwn = key.id === whoami.get()?.key.id
  const edit = () => askForPolicy(route`/keys/${key.id}/network`, key.network ?? {}, ONLY_NEW_SANDBOXES)
  const { allow = [], deny = [], profiles = [], secrets = [] } = key.network ?? {}
  return (
    <tr>
      <th scope="row">
        <bdi>{visible(key.name)}</bdi> {isOwn && <Badge word="this key" />}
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
                confirm(
                  'Revoke',
                  `key ${visible(key.name)}`,
                  isOwn ? OWN_KEY : 'Its calls and streams end at once.',
                  revoke,
                )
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
        <Button primary needs="admin" onClick={askForKey}>
          New key
        </Button>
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
