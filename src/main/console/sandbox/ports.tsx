// What a sandbox listens on, and who can open it.
import type { VNode } from 'preact'
import { call, route, send } from '../api'
import type { Page, Sandbox } from '../documents'
import { useGet } from '../live'
import { Action } from '../parts/action'
import { ask, confirm, CopyField, Field } from '../parts/dialog'
import { Badge, Empty, Loaded, Table, When } from '../parts/states'
import { may } from '../whoami'

const LISTENING_MILLIS = 3000

interface Port {
  port: number
  public: boolean
  url: string
}

interface PreviewLink {
  id: string
  port: number
  url?: string
  createdAt: string
  expiresAt: string
}

interface Ingress {
  public?: boolean
  publicPorts?: number[]
}

function makeLink(sandbox: string, port: number, ttlSeconds?: number): Promise<PreviewLink> {
  return call('POST', route`/sandboxes/${sandbox}/ports/${port}/links`, { ttlSeconds })
}

/** The guest's page gets no handle on this tab, and no copy of the storage that holds its key. */
async function open(sandbox: string, port: Port): Promise<void> {
  const { url } = port.public ? port : await makeLink(sandbox, port.port)
  window.open(url, '_blank', 'noopener,noreferrer')
}

function askToShare(sandbox: string, port: number): void {
  ask({
    title: `Share port ${port}`,
    body: <Field label="Hours" name="hours" kind="number" value={24} required hint="How long the link works." />,
    verb: 'Make link',
    submit: async (typed) => {
      const { url } = await makeLink(sandbox, port, Math.round((typed.number('hours') ?? 0) * 3600))
      const hint = "Anyone who has it can use the port. It can't be shown again."
      ask({ title: 'Copy the link now', body: <CopyField label="Link" value={url ?? ''} hint={hint} /> })
    },
  })
}

/** The API replaces the ingress whole, so the change is refused if another client has changed it meanwhile. */
async function changeIngress(sandbox: string, change: (old: Ingress) => Ingress): Promise<void> {
  const path = route`/sandboxes/${sandbox}`
  const reply = await send(path)
  const { ingress = {} } = (await reply.json()) as { ingress?: Ingress }
  const headers = {
    'Content-Type': 'application/json',
    'If-Match': (reply.headers.get('ETag') ?? '').replace(/^W\//, ''),
  }
  await send(path, { method: 'PATCH', headers, body: JSON.stringify({ ingress: { ...ingress, ...change(ingress) } }) })
}

function askToPublish(sandbox: string, port: number): void {
  confirm('Publish', `port ${port}`, "Anyone who knows the sandbox's id will be able to use it, without a link.", () =>
    changeIngress(sandbox, ({ publicPorts = [] }) => ({ publicPorts: [...publicPorts, port] })),
  )
}

function Listening({ sandbox }: { sandbox: string }): VNode {
  const load = useGet<Page<Port>>(route`/sandboxes/${sandbox}/ports`, LISTENING_MILLIS)
  return (
    <Loaded load={load}>
      {({ items }) => (
        <Table
          name="Listening ports"
          columns={['Port', 'Access', 'Actions']}
          rows={items}
          empty="Nothing listens yet. A server that starts in the sandbox shows here."
        >
          {(port) => (
            <tr key={port.port}>
              <th scope="row">{port.port}</th>
              <td>
                <Badge word={port.public ? 'public' : 'private'} />
              </td>
              <td>
                <div class="actions">
                  {!port.public && <button onClick={() => askToPublish(sandbox, port.port)}>Make public</button>}
                  {!port.public && <button onClick={() => askToShare(sandbox, port.port)}>Share</button>}
                  <Action run={() => open(sandbox, port)}>Open</Action>
                </div>
              </td>
            </tr>
          )}
        </Table>
      )}
    </Loaded>
  )
}

/** It lists a public port even if nothing listens there, since whatever starts to would be public. */
function PublicPorts({ sandbox, ingress }: { sandbox: string; ingress: Ingress }): VNode {
  const rows = ingress.public ? ['All'] : (ingress.publicPorts ?? [])
  const makePrivate = (row: string | number) =>
    changeIngress(sandbox, ({ publicPorts = [] }) =>
      row === 'All' ? { public: false, publicPorts: [] } : { publicPorts: publicPorts.filter((port) => port !== row) },
    )
  return (
    <Table<string | number>
      name="Public ports"
      columns={['Port', 'Actions']}
      rows={rows}
      empty="Every port is private."
    >
      {(row) => (
        <tr key={row}>
          <th scope="row">{row}</th>
          <td>
            <div class="actions">
              <Action run={() => makePrivate(row)}>Make private</Action>
            </div>
          </td>
        </tr>
      )}
    </Table>
  )
}

function Links({ sandbox }: { sandbox: string }): VNode {
  const load = useGet<Page<PreviewLink>>(route`/sandboxes/${sandbox}/links`)
  return (
    <Loaded load={load}>
      {({ items }) => (
        <Table
          name="Preview links"
          columns={['Link', 'Port', 'Made', 'Expires', 'Actions']}
          rows={items}
          empty="No link is in force. Open and Share each make one."
        >
          {(link) => (
            <tr key={link.id}>
              <th scope="row" class="code">
                {link.id}
              </th>
              <td>{link.port}</td>
              <td>
                <When time={link.createdAt} />
              </td>
              <td>
                <When time={link.expiresAt} />
              </td>
              <td>
                <div class="actions">
                  <Action run={() => call('DELETE', route`/sandboxes/${sandbox}/links/${link.id}`)}>Revoke</Action>
                </div>
              </td>
            </tr>
          )}
        </Table>
      )}
    </Loaded>
  )
}

export function Ports({ sandbox }: { sandbox: Sandbox & { ingress?: Ingress } }): VNode {
  return (
    <>
      <h2>Listening</h2>
      {!may('use') ? (
        <Empty>This key can only read, so it can't see what listens.</Empty>
      ) : sandbox.state === 'running' ? (
        <Listening sandbox={sandbox.id} />
      ) : (
        <Empty>The sandbox is {sandbox.state}. Resume it to see what listens.</Empty>
      )}
      <h2>Public ports</h2>
      <PublicPorts sandbox={sandbox.id} ingress={sandbox.ingress ?? {}} />
      <h2>Preview links</h2>
      <Links sandbox={sandbox.id} />
    </>
  )
}
