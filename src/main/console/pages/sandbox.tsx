import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { route } from '../api'
import type { Sandbox } from '../documents'
import { useDiskVersion, useGet } from '../live'
import { Empty, Failure, Heading, Loaded } from '../parts/states'
import { SandboxActions } from '../sandbox/actions'
import { Checkpoints } from '../sandbox/checkpoints'
import { Disk } from '../sandbox/disk'
import { Files } from '../sandbox/files'
import { History } from '../sandbox/history'
import { Logs } from '../sandbox/logs'
import { Network } from '../sandbox/network'
import { Overview } from '../sandbox/overview'
import { Ports } from '../sandbox/ports'
import { Terminal } from '../sandbox/terminal'
import { may } from '../whoami'

const TABS = { Overview, Terminal, Logs, Files, Ports, Checkpoints, Network, History }

function Tab({ sandbox, tab }: { sandbox: Sandbox; tab: string }): VNode {
  const [, Shown] = Object.entries(TABS).find(([name]) => name.toLowerCase() === tab) ?? []
  const disk = useDiskVersion(sandbox.id)
  if (!Shown) return <Empty>A sandbox has no such page.</Empty>
  const entersGuest = Shown === Files || Shown === Logs || Shown === Terminal
  if (!entersGuest) return <Shown sandbox={sandbox} />
  if (!may('use')) return <Empty>This key can only read, so it can't go inside a sandbox.</Empty>
  // A call into the guest could wake it.
  if (sandbox.state !== 'running')
    return (
      <>
        <Empty>The sandbox is {sandbox.state}. Resume it to go inside.</Empty>
        {Shown === Files && sandbox.state !== 'lost' && <Disk key={disk} sandbox={sandbox.id} />}
      </>
    )
  return <Shown key={disk} sandbox={sandbox} />
}

/** Once the terminal is open, its shell goes on behind the other tabs, and waits out a pause. */
function Panel({ sandbox, tab }: { sandbox: Sandbox; tab: string }): VNode {
  const hasShell = useRef(false)
  const wanted = tab === 'terminal'
  if (sandbox.state !== 'paused')
    hasShell.current = sandbox.state === 'running' && may('use') && (wanted || hasShell.current)
  return (
    <div class="panel" tabIndex={-1}>
      {hasShell.current && <Terminal sandbox={sandbox} hidden={!wanted} />}
      {!(wanted && hasShell.current) && <Tab sandbox={sandbox} tab={tab} />}
    </div>
  )
}

/** A history outlives its sandbox. */
function Remains({ id, tab }: { id: string; tab: string }): VNode | null {
  if (!may('use')) return null
  if (tab === 'history') return <History sandbox={{ id }} />
  return (
    <Empty>
      <a href={route`#/sandboxes/${id}/history`}>Look for its history</a>
    </Empty>
  )
}

export function SandboxPage({ id, tab }: { id: string; tab: string }): VNode {
  const load = useGet<Sandbox>(route`/sandboxes/${id}`)
  return (
    <>
      <Heading title={`Sandbox ${load.data?.name ?? id}`} badge={load.gone ? 'gone' : load.data?.state}>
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
            <Panel sandbox={sandbox} tab={tab} />
          </>
        )}
      </Loaded>
      {!load.data && load.error && <Remains id={id} tab={tab} />}
    </>
  )
}
