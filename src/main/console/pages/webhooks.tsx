import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Page } from '../documents'
import { visible } from '../format'
import { useGet } from '../live'
import { Action, Button } from '../parts/action'
import { ask, confirm, CopyField, Field, type Typed } from '../parts/dialog'
import { tell } from '../parts/notices'
import { Paged } from '../parts/pager'
import { Badge, Chips, Failure, Heading, Loaded, Table, When } from '../parts/states'

const REFRESH_MILLIS = 3000
const GONE = 'It gets no more events, not even those that are pending.'

interface Webhook {
  id: string
  name?: string
  url: string
  format: string
  events: string[]
  enabled: boolean
  pending: number
  failed: number
  dropped: number
  lastFailure?: string
  secret?: string
}

interface Attempt {
  time: string
  status?: number
  failure?: string
}

interface Delivery {
  event: { number: number; time: string; kind: string; sandbox: string }
  state: string
  attempts: number
  lastAttempt?: Attempt
  retryAt?: string
}

const titleOf = (webhook: Webhook) => visible(webhook.name ?? webhook.id)
const stateOf = (webhook: Webhook) => (!webhook.enabled ? 'disabled' : webhook.lastFailure ? 'failing' : 'active')
const outcomeOf = (attempt: Attempt) => visible(attempt.failure ?? `the receiver answered ${attempt.status}`)
const fieldsOf = (typed: Typed) => ({ url: typed.text('url'), name: typed.text('name'), events: typed.lines('events') })

function Fields({ webhook }: { webhook?: Webhook }): VNode {
  const hint = 'One kind on each line, such as created, failed or deleted. Default: all.'
  return (
    <>
      <Field label="URL" name="url" value={webhook?.url} required />
      <Field label="Name" name="name" value={webhook?.name} hint="What it is for." />
      <Field label="Events" name="events" kind="lines" value={webhook?.events.join('\n')} hint={hint} />
    </>
  )
}

function showSecret({ secret = '' }: Webhook): void {
  const body = <CopyField label="Signing secret" value={secret} hint="It can't be shown again." />
  ask({ title: 'Copy the secret now', body })
}

function askForWebhook(): void {
  const submit = (typed: Typed) => call<Webhook>('POST', '/webhooks', fieldsOf(typed))
  ask({ title: 'New webhook', body: <Fields />, verb: 'Create', submit, done: showSecret })
}

function Actions({ webhook }: { webhook: Webhook }): VNode {
  const path = route`/webhooks/${webhook.id}`
  const title = titleOf(webhook)
  const save = (typed: Typed) => call('PATCH', path, fieldsOf(typed))
  const askToRotate = () =>
    ask({
      title: `Rotate the secret of ${title}?`,
      body: <p>The old one signs too for 24 hours.</p>,
      verb: 'Rotate',
      submit: () => call<Webhook>('POST', `${path}/rotate`),
      done: showSecret,
    })
  async function test(): Promise<void> {
    const attempt = await call<Attempt>('POST', `${path}/test`)
    if (attempt.failure) throw new Error(`the test failed: ${outcomeOf(attempt)}`)
    tell(`The test arrived: ${outcomeOf(attempt)}.`)
  }
  return (
    <>
      <Action run={test}>Test</Action>
      <Action disabled={!webhook.enabled || webhook.failed === 0} run={() => call('POST', `${path}/retry`)}>
        Retry failed
      </Action>
      <Action disabled={!webhook.enabled} run={() => call('PATCH', path, { enabled: false })}>
        Disable
      </Action>
      <Action disabled={webhook.enabled} run={() => call('PATCH', path, { enabled: true })}>
        Enable
      </Action>
      <Button
        onClick={() => ask({ title: `Edit ${title}`, body: <Fields webhook={webhook} />, verb: 'Save', submit: save })}
      >
        Edit
      </Button>
      {webhook.format === 'standard' && <Button onClick={askToRotate}>Rotate</Button>}
    </>
  )
}

function Row({ webhook }: { webhook: Webhook }): VNode {
  const remove = () => call('DELETE', route`/webhooks/${webhook.id}`)
  return (
    <tr>
      <th scope="row">
        <a href={route`#/webhooks/${webhook.id}`}>
          <bdi>{titleOf(webhook)}</bdi>
        </a>
      </th>
      <td>
        <Chips texts={[webhook.url]} brief />
      </td>
      <td>
        <Chips texts={webhook.events} none="all" />
      </td>
      <td>
        <Badge word={stateOf(webhook)} />
      </td>
      <td>{webhook.pending}</td>
      <td>{webhook.failed}</td>
      <td>
        <div class="actions">
          <Button onClick={() => confirm('Delete', `webhook ${titleOf(webhook)}`, GONE, remove)}>Delete</Button>
        </div>
      </td>
    </tr>
  )
}

export function WebhooksPage(): VNode {
  return (
    <>
      <Heading title="Webhooks">
        <Button primary onClick={askForWebhook}>
          New webhook
        </Button>
      </Heading>
      <Loaded load={useGet<Page<Webhook>>('/webhooks', REFRESH_MILLIS)}>
        {({ items }) => (
          <Table
            name="Webhooks"
            columns={['Name', 'URL', 'Events', 'State', 'Pending', 'Failed', 'Actions']}
            rows={items}
            empty="No webhooks yet. A webhook tells your server what happens to sandboxes."
          >
            {(webhook) => <Row key={webhook.id} webhook={webhook} />}
          </Table>
        )}
      </Loaded>
    </>
  )
}

function Deliveries({ path }: { path: string }): VNode {
  return (
    <Paged<Delivery> path={path} everyMillis={REFRESH_MILLIS}>
      {(deliveries) => (
        <Table
          name="Deliveries"
          columns={['Event', 'Sandbox', 'Time', 'State', 'Attempts', 'Last attempt', 'Next attempt']}
          rows={deliveries}
          empty="No event has been sent to it yet."
        >
          {({ event, state, attempts, lastAttempt, retryAt }) => (
            <tr key={event.number}>
              <th scope="row">{visible(event.kind)}</th>
              <td class="code">{event.sandbox}</td>
              <td>
                <When time={event.time} />
              </td>
              <td>
                <Badge word={state} />
              </td>
              <td>{attempts}</td>
              <td>{lastAttempt && outcomeOf(lastAttempt)}</td>
              <td>{retryAt && <When time={retryAt} />}</td>
            </tr>
          )}
        </Table>
      )}
    </Paged>
  )
}

export function WebhookPage({ id }: { id: string }): VNode {
  const load = useGet<Webhook>(route`/webhooks/${id}`, REFRESH_MILLIS)
  return (
    <>
      <Heading
        title={`Webhook ${load.data ? titleOf(load.data) : visible(id)}`}
        badge={load.data && stateOf(load.data)}
      >
        {load.data && <Actions webhook={load.data} />}
      </Heading>
      <Loaded load={load}>
        {({ url, lastFailure, dropped }) => (
          <>
            <p>
              <Chips texts={[url]} />
            </p>
            <Failure why={lastFailure && `The last attempt failed: ${lastFailure}`} />
            {dropped > 0 && <p class="remark">Undelivered events that its backlog has pushed out: {dropped}.</p>}
            <Deliveries path={route`/webhooks/${id}/deliveries`} />
          </>
        )}
      </Loaded>
    </>
  )
}
