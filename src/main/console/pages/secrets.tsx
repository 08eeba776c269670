import type { VNode } from 'preact'
import { call, get, Refusal, route } from '../api'
import type { Key, Page, Sandbox, Secret } from '../documents'
import { visible } from '../format'
import { useOnce } from '../live'
import { Action, Button } from '../parts/action'
import { ask, Field, RulesField, type Typed } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Badge, Chips, Heading, Loaded, Table, When } from '../parts/states'
import { may } from '../whoami'

const REVOKED = 'Every sandbox, key and template loses it for good, even if you make another of the same name.'
const [MOST_SEARCHED, MOST_NAMED] = [1000, 10]
const KINDS: Record<string, string> = { value: 'Fixed value', oauth: 'OAuth', githubApp: 'GitHub App', aws: 'AWS key' }

/** What a rotation replaces, for each kind of secret that has something to rotate. */
const ROTATED: Record<string, string> = {
  value: 'Value',
  oauth: 'Refresh token, or else client secret',
  githubApp: 'Private key',
}

function ValueField({ label = 'Value' }: { label?: string }): VNode {
  return (
    <Field label={label} name="value" kind="password" required hint="It can't be read back, here or in a sandbox." />
  )
}

async function create(typed: Typed): Promise<void> {
  const path = route`/secrets/${typed.text('name') ?? ''}`
  const taken = await get(path).catch((thrown) =>
    thrown instanceof Refusal && thrown.status === 404 ? false : Promise.reject(thrown),
  )
  if (taken) throw new Error('a secret has that name already; rotate it, or delete it first')
  await call('PUT', path, {
    value: typed.text('value'),
    hosts: typed.lines('hosts'),
    header: typed.text('header'),
    env: typed.text('env'),
  })
}

function askForSecret(): void {
  const body = (
    <>
      <Field label="Name" name="name" required />
      <ValueField />
      <RulesField label="Hosts that get it" name="hosts" />
      <Field label="Header" name="header" hint="Such as X-Api-Key: {secret}. Default: Authorization: Bearer." />
      <Field label="Variable" name="env" hint="In place of a header: commands get a placeholder in it." />
    </>
  )
  ask({ title: 'New secret', body, verb: 'Save', submit: create })
}

async function findUsers(name: string): Promise<{ users: string[]; complete: boolean }> {
  const sandboxes = await get<Page<Sandbox>>(`/sandboxes?newestFirst=true&limit=${MOST_SEARCHED}`)
  const keys = may('admin') ? (await get<Page<Key>>('/keys')).items.filter(({ state }) => state === 'active') : []
  const uses = ({ network }: Sandbox | Key) => network?.secrets?.includes(name)
  const users = [
    ...keys.filter(uses).map((key) => `key ${key.name}`),
    ...sandboxes.items.filter(uses).map(({ id }) => `sandbox ${id}`),
  ]
  return { users, complete: !sandboxes.next }
}

function Users({ name }: { name: string }): VNode {
  return (
    <Loaded load={useOnce(name, () => findUsers(name))}>
      {({ users, complete }) => (
        <p>
          {users.length > 0 ? 'It is granted to ' : `It is granted to no sandbox${may('admin') ? ' or key' : ''}.`}
          <Chips texts={users.slice(0, MOST_NAMED)} />
          {users.length > MOST_NAMED && ` and ${users.length - MOST_NAMED} more.`}
          {!complete && ` Only the newest ${MOST_SEARCHED} sandboxes were searched.`}
        </p>
      )}
    </Loaded>
  )
}

function askToDelete(name: string): void {
  ask({
    title: `Delete secret ${name}?`,
    body: (
      <>
        <p>{REVOKED}</p>
        <Users name={name} />
      </>
    ),
    verb: 'Delete',
    dangerous: true,
    submit: () => call('DELETE', route`/secrets/${name}`),
  })
}

function Row({ secret }: { secret: Secret }): VNode {
  const path = route`/secrets/${secret.name}`
  const rotate = (typed: Typed) => call('POST', `${path}/rotate`, { value: typed.text('value') })
  const rotated = ROTATED[secret.kind]
  const way =
    secret.kind === 'aws'
      ? 'Signature'
      : secret.env
        ? `$${secret.env}`
        : (secret.header ?? `Authorization: ${secret.basicUser ? 'Basic' : 'Bearer'}`)
  return (
    <tr>
      <th scope="row">{secret.name}</th>
      <td>{KINDS[secret.kind] ?? secret.kind}</td>
      <td>
        <Badge word={secret.state.replace('_', ' ')} />
        {secret.failure && (
          <div>
            <small>{visible(secret.failure)}</small>
          </div>
        )}
        {secret.expiresAt && (
          <div>
            <small>
              Expiry: <When time={secret.expiresAt} />
            </small>
          </div>
        )}
      </td>
      <td>
        <Chips texts={secret.hosts} none="none" />
      </td>
      <td class="code">{visible(way)}</td>
      <td>
        <When time={secret.updatedAt} />
      </td>
      <td>
        <div class="actions">
          {['oauth', 'githubApp'].includes(secret.kind) && (
            <Action run={() => call('POST', `${path}/renew`)}>Renew</Action>
          )}
          {rotated && (
            <Button
              onClick={() =>
                ask({
                  title: `Rotate ${secret.name}`,
                  body: <ValueField label={rotated} />,
                  verb: 'Rotate',
                  submit: rotate,
                })
              }
            >
              Rotate
            </Button>
          )}
          <Button onClick={() => askToDelete(secret.name)}>Delete</Button>
        </div>
      </td>
    </tr>
  )
}

export function SecretsPage(): VNode {
  return (
    <>
      <Heading title="Secrets">
        <Button primary onClick={askForSecret}>
          New secret
        </Button>
      </Heading>
      <Paged<Secret> path="/secrets">
        {(items) => (
          <Table
            name="Secrets"
            columns={['Name', 'Kind', 'State', 'Hosts', 'Sent as', 'Changed', 'Actions']}
            rows={items}
            empty="No secrets yet. A secret is added to a sandbox's requests without the sandbox seeing it."
          >
            {(secret) => <Row key={secret.name} secret={secret} />}
          </Table>
        )}
      </Paged>
    </>
  )
}
