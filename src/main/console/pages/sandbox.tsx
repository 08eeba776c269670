import type { VNode } from 'preact'
import { route } from '../api'
import type { Sandbox } from '../documents'
import { useGet } from '../live'
import { Empty, Failure, Heading, Loaded } from '../parts/states'
import { SandboxActions } from '../sandbox/actions'
import { Checkpoints } from '../sandbox/checkpoints'
import { Files } from '../sandbox/files'
import { Logs } from '../sandbox/logs'
import { Network } from '../sandbox/network'
import { Overview } from '../sandbox/overview'
import { Ports } from '../sandbox/ports'
import { Terminal } from '../sandbox/terminal'

const TABS = { Overview, Terminal, Logs, Files, Ports, Checkpoints, Network }

function Tab({ sandbox, tab }: { sandbox: Sandbox; tab: string }): VNode {
  const [, Shown] = Object.entries(TABS).find(([name]) => name.toLowerCase() === tab) ?? []
  if (!Shown) return <Empty>A sandbox has no such page.</Empty>
  // A call into the guest could wake it. An open terminal waits out a pause.
  const entersGuest = Shown === Files || Shown === Logs || (Shown === Terminal && sandbox.state !== 'paused')
  const asleep = entersGuest && sandbox.state !== 'running'
  return asleep ? <Empty>The sandbox is {sandbox.state}. Resume it to go inside.</Empty> : <Shown sandbox={sandbox} />
}

export function SandboxPage({ id, tab }: { id: string; tab: string }): VNode {
  const load = useGet<Sandbox>(route`/sandboxes/${id}`)
  return (
    <>
      <Heading title={`Sandbox ${id}`} badge={load.data?.state}>
        {load.data && <SandboxActions sandbox={load.data} />}
      </Heading>
      <Loaded load={load}>
        {(sandbox) => (
          <>
            <Failure why={sandbox.failure} />
            {sandbox.notice && <p class="remark">{sandbox.notice}</p>}
            <nav class="tabs ruled" aria-label="Sandbox">
              {Object.keys(TABS).map((name) => (
                <a
                  key={name}
                  href={route`#/sandboxes/${id}/${name.toLowerCase()}`}
                  aria-current={name.toLowerCase() === tab && 'page'}
                >
                  {name}
                </a>
              ))}
            </nav>
            <Tab sandbox={sandbox} tab={tab} />
          </>
        )}
      </Loaded>
    </>
  )
}
