import type { VNode } from 'preact'
import { call, route } from '../api'
import { bytes, mib } from '../format'
import { useGet } from '../live'
import { Button } from '../parts/action'
import { ask, confirm, Field } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Empty, Heading, Loaded, Table, When } from '../parts/states'
import { FileBrowser } from '../sandbox/files'
import { may } from '../whoami'

interface Volume {
  name: string
  sizeMib?: number
  usedBytes: number
  readOnly: boolean
  source?: string
  createdAt: string
}

const DELETED = 'Its files go for good. Its snapshots and clones stay.'

/** Without a hint for the size, the form has no such field. */
function askForVolume(title: string, path: string, sizeHint?: string): void {
  ask({
    title,
    body: (
      <>
        <Field label="Name" name="name" required hint="Letters, digits, hyphens and underscores." />
        {sizeHint && <Field label="Size in MiB" name="sizeMib" kind="number" hint={sizeHint} />}
      </>
    ),
    verb: 'Make',
    submit: (typed) => call('POST', path, { name: typed.text('name'), sizeMib: typed.number('sizeMib') }),
  })
}

function usage({ usedBytes, sizeMib }: Volume): string {
  return bytes(usedBytes) + (sizeMib ? ` of ${mib(sizeMib)}` : '')
}

function Row({ volume }: { volume: Volume }): VNode {
  const { name } = volume
  const path = route`/volumes/${name}`
  return (
    <tr>
      <th scope="row">
        <a href={`#${path}/files`}>{name}</a>
      </th>
      <td>{volume.readOnly ? 'snapshot' : 'volume'}</td>
      <td class="whole">{usage(volume)}</td>
      <td>{volume.source}</td>
      <td>
        <When time={volume.createdAt} />
      </td>
      <td>
        <div class="actions">
          {!volume.readOnly && (
            <Button onClick={() => askForVolume(`Snapshot of ${name}`, `${path}/snapshot`)}>Snapshot</Button>
          )}
          <Button onClick={() => askForVolume(`Clone of ${name}`, `${path}/clone`, "Default: the source's.")}>
            Clone
          </Button>
          <Button onClick={() => confirm('Delete', `volume ${name}`, DELETED, () => call('DELETE', path))}>
            Delete
          </Button>
        </div>
      </td>
    </tr>
  )
}

export function VolumesPage(): VNode {
  return (
    <>
      <Heading title="Volumes">
        <Button primary onClick={() => askForVolume('New volume', '/volumes', 'Default: no limit.')}>
          New volume
        </Button>
      </Heading>
      <Paged<Volume> path="/volumes">
        {(volumes) => (
          <Table
            name="Volumes"
            columns={['Name', 'Kind', 'Used', 'Copied from', 'Made', 'Actions']}
            rows={volumes}
            empty="No volumes yet. A volume is a folder that outlives sandboxes and is shared between them."
          >
            {(volume) => <Row key={volume.name} volume={volume} />}
          </Table>
        )}
      </Paged>
    </>
  )
}

export function VolumePage({ name }: { name: string }): VNode {
  const path = route`/volumes/${name}`
  const load = useGet<Volume>(path)
  return (
    <>
      <Heading title={`Volume ${name}`} badge={load.data?.readOnly ? 'snapshot' : undefined}>
        {load.data && <span class="quiet">{usage(load.data)} used</span>}
      </Heading>
      <Loaded load={load}>
        {({ readOnly }) => (
          <div class="panel" tabIndex={-1}>
            {may('use') ? (
              <FileBrowser owner={path} readOnly={readOnly} />
            ) : (
              <Empty>This key can only read, so it can't see a volume's files.</Empty>
            )}
          </div>
        )}
      </Loaded>
    </>
  )
}
