// The files of a sandbox that isn't running, read from its disk. Each call starts a VM, so none is made unasked.
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { get, route } from '../api'
import type { FileEntry, Page } from '../documents'
import { bytes, visible } from '../format'
import { useOnce } from '../live'
import { Loaded, Table } from '../parts/states'
import { exactName, fileRoute, pathOf, queryOf, type GuestPath } from './paths'
import { Preview } from './preview'

const MOST = 1000

function Listing({ owner, path, open }: { owner: string; path: GuestPath; open: (file: FileEntry) => void }): VNode {
  const load = useOnce(queryOf(path), () => get<Page<FileEntry>>(`${fileRoute(owner, path, '/list')}&wake=false`))
  return (
    <Loaded load={load}>
      {({ items }) => (
        <>
          {items.length > MOST && (
            <p class="remark">Only the first {MOST} are shown. Use firepit cp --no-wake for the rest.</p>
          )}
          <Table name="Files" columns={['Name', 'Size']} rows={items.slice(0, MOST)} empty="This folder is empty.">
            {(file) => (
              <tr key={pathOf(file).text}>
                <th scope="row" class="code wide">
                  <button onClick={() => open(file)}>
                    <bdi>{visible(exactName(file))}</bdi>
                    {file.type === 'directory' && '/'}
                  </button>
                </th>
                <td class="whole">{file.type === 'file' && bytes(file.size)}</td>
              </tr>
            )}
          </Table>
        </>
      )}
    </Loaded>
  )
}

export function Disk({ sandbox }: { sandbox: string }): VNode {
  const [start, setStart] = useState<string>()
  const [trail, setTrail] = useState<FileEntry[]>([])
  const file = trail.at(-1)
  const owner = route`/sandboxes/${sandbox}`
  return (
    <>
      <h2>Its disk</h2>
      <form
        class="bar"
        onSubmit={(event) => {
          event.preventDefault()
          setStart((new FormData(event.currentTarget).get('folder') as string) || '.')
          setTrail([])
        }}
      >
        <label for="disk-folder">Folder</label>
        <input id="disk-folder" name="folder" placeholder="the home folder" spellcheck={false} />
        <button>Read without waking</button>
      </form>
      {file && (
        <div class="bar">
          <button onClick={() => setTrail(trail.slice(0, -1))}>Back</button>
          <bdi class="code trail">{visible(file.path)}</bdi>
        </div>
      )}
      {file && file.type !== 'directory' ? (
        <Preview owner={owner} file={file} />
      ) : (
        start && (
          <Listing
            owner={owner}
            path={file ? pathOf(file) : { text: start, escaped: false }}
            open={(next) => setTrail([...trail, next])}
          />
        )
      )}
    </>
  )
}
