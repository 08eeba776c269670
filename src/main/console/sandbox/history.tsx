import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { route } from '../api'
import type { EgressLine } from '../documents'
import { bytes, visible } from '../format'
import { refresh } from '../live'
import { Paged } from '../parts/pager'
import { Empty, Table } from '../parts/states'
import { may } from '../whoami'

/** Each read leaves a line in the audit log, so an open tab reads seldom. */
const EVERY_MILLIS = 60_000

const FILTERS: Record<string, string> = {
  Everything: '',
  Commands: '&type=command&type=cell',
  Files: '&type=file',
  Network: '&type=network',
  Events: '&type=event',
}

interface Command {
  via: string
  argv?: string[]
  code?: string
  truncated: boolean
  user: string
  cwd?: string
  state: string
  exitCode?: number
  timedOut: boolean
  oomKilled: boolean
  error?: string
  durationMillis?: number
}

interface FileChange {
  via: string
  action: string
  user: string
  path: string
  to?: string
  state: string
  size?: number
  count?: number
  error?: string
}

interface HistoryLine {
  id: string
  time: string
  type: string
  cause: { type: string; keyName?: string }
  command?: Command
  file?: FileChange
  network?: EgressLine
  event?: { kind: string; detail?: string }
}

function join(separator: string, ...parts: (string | number | false | undefined)[]): string {
  return parts.filter(Boolean).join(separator)
}

/** As for a shell, so that a word's bounds show. */
function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`
}

function subject({ command, file, network, event }: HistoryLine): string {
  if (command) return (command.argv?.map(quote).join(' ') ?? command.code ?? '') + (command.truncated ? '…' : '')
  if (file) return join(' ', file.action, quote(file.path), file.to && quote(file.to))
  if (network)
    return join(' ', network.method ?? network.protocol, join(':', network.host, network.port) + (network.path ?? ''))
  return event?.kind ?? ''
}

function details({ command, file, network, event }: HistoryLine): string {
  if (command) {
    return join(
      ', ',
      command.exitCode === undefined ? command.state.replaceAll('_', ' ') : `exit ${command.exitCode}`,
      command.timedOut && 'timed out',
      command.oomKilled && 'out of memory',
      command.error,
      command.durationMillis !== undefined && `${(command.durationMillis / 1000).toFixed(2)} s`,
      join(' in ', `as ${command.user}`, command.cwd),
    )
  }
  if (file) {
    return join(
      ', ',
      file.state !== 'ended' && file.state,
      file.error && `failed (${file.error})`,
      file.size !== undefined && bytes(file.size),
      file.count !== undefined && `${file.count} files`,
      `as ${file.user}`,
    )
  }
  if (network) return join(', ', network.decision, network.status, network.reason?.replaceAll('_', ' '))
  return event?.detail ?? ''
}

function Line({ line }: { line: HistoryLine }): VNode {
  const { type, keyName } = line.cause
  const via = (line.command ?? line.file)?.via
  return (
    <tr>
      <td class="whole">{new Date(line.time).toLocaleString()}</td>
      <td class="whole">{line.type}</td>
      <th scope="row" class="code">
        <bdi>{visible(subject(line))}</bdi>
      </th>
      <td>
        <bdi>{visible(details(line))}</bdi>
      </td>
      <td>{visible(join(' via ', keyName === undefined ? type : `key ${keyName}`, via))}</td>
    </tr>
  )
}

/** It needs only the id, since a history outlives its sandbox. */
export function History({ sandbox }: { sandbox: { id: string } }): VNode {
  const [filter, setFilter] = useState('Everything')
  const query = `newestFirst=true${FILTERS[filter]}`
  if (!may('use')) return <Empty>This key can only read, so it can't see what ran inside a sandbox.</Empty>
  return (
    <>
      <div class="bar">
        <h2>History</h2>
        <div class="actions">
          <select aria-label="Show" value={filter} onChange={(event) => setFilter(event.currentTarget.value)}>
            {Object.keys(FILTERS).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <button onClick={refresh}>Refresh</button>
        </div>
      </div>
      <Paged<HistoryLine>
        key={filter}
        path={route`/sandboxes/${sandbox.id}/history`}
        query={query}
        everyMillis={EVERY_MILLIS}
      >
        {(lines) => (
          <Table
            name="History"
            columns={['Time', 'Type', 'What', 'Details', 'Cause']}
            rows={lines}
            empty="Nothing yet."
          >
            {(line) => <Line key={line.id} line={line} />}
          </Table>
        )}
      </Paged>
    </>
  )
}
