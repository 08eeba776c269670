import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { call, get, route, send } from '../api'
import { useCell } from '../cell'
import type { FileEntry, Page, Sandbox } from '../documents'
import { bytes, visible } from '../format'
import { useOnce } from '../live'
import { Action, attempt } from '../parts/action'
import { ask, confirm, Field } from '../parts/dialog'
import { Pager } from '../parts/pager'
import { Loaded, Table, When } from '../parts/states'
import { place } from '../place'
import { download, Preview } from './preview'

const PAGE_SIZE = 200

function link(sandbox: string, path: string): string {
  return route`#/sandboxes/${sandbox}/files?path=${path}`
}

function Trail({ sandbox, path }: { sandbox: string; path: string }): VNode {
  const names = path.split('/').filter(Boolean)
  return (
    <nav aria-label="Folders" class="code trail">
      <a href={link(sandbox, '/')} aria-label="The root folder">
        /
      </a>
      {names.map((name, at) => [
        at > 0 && '/',
        <a href={link(sandbox, `/${names.slice(0, at + 1).join('/')}`)}>
          <bdi>{visible(name)}</bdi>
        </a>,
      ])}
    </nav>
  )
}

function Row({ sandbox, file, reread }: { sandbox: string; file: FileEntry; reread: () => void }): VNode {
  const isFolder = file.type === 'directory'
  const remove = () =>
    call('DELETE', route`/sandboxes/${sandbox}/files?path=${file.path}&recursive=true`).finally(reread)
  return (
    <tr>
      <th scope="row" class="code">
        <a href={link(sandbox, file.path)}>
          <bdi>{visible(file.name)}</bdi>
          {isFolder && '/'}
        </a>
        {file.target && (
          <span class="quiet">
            {' '}
            → <bdi>{visible(file.target)}</bdi>
          </span>
        )}
      </th>
      <td class="whole">{file.type === 'file' && bytes(file.size)}</td>
      <td>{visible(file.owner)}</td>
      <td>
        <When time={file.modifiedAt} />
      </td>
      <td>
        <div class="actions">
          {file.type === 'file' && <Action run={() => download(sandbox, file)}>Download</Action>}
          <button
            onClick={() =>
              confirm(
                'Delete',
                visible(file.name),
                isFolder ? 'All that is in it goes too.' : 'It goes for good.',
                remove,
              )
            }
          >
            Delete
          </button>
        </div>
      </td>
    </tr>
  )
}

function Folder({ sandbox, path }: { sandbox: string; path: string }): VNode {
  // Not kept live: a listing counts as use, and would wake a sandbox that has just been put to sleep.
  const [reads, setReads] = useState(0)
  const reread = () => setReads((count) => count + 1)
  const load = useOnce(String(reads), () => get<Page<FileEntry>>(route`/sandboxes/${sandbox}/files/list?path=${path}`))
  const picker = useRef<HTMLInputElement>(null)
  const [page, setPage] = useState(0)
  const [uploading, setUploading] = useState('')
  async function upload(input: HTMLInputElement): Promise<void> {
    const files = [...(input.files ?? [])]
    input.value = ''
    for (const file of files) {
      setUploading(file.name)
      const options = { method: 'PUT', body: file, headers: { 'Content-Type': 'application/octet-stream' } }
      await send(route`/sandboxes/${sandbox}/files?path=${`${path}/${file.name}`}`, options).finally(() =>
        setUploading(''),
      )
    }
  }
  const askForFolder = () =>
    ask({
      title: 'New folder',
      body: <Field label="Name" name="name" required />,
      verb: 'Make',
      submit: (typed) =>
        call('POST', route`/sandboxes/${sandbox}/files/mkdir?path=${`${path}/${typed.text('name')}`}`).then(reread),
    })
  const count = load.data?.items.length ?? 0
  const foldersFirst = (one: FileEntry, other: FileEntry) => +(other.type === 'directory') - +(one.type === 'directory')
  return (
    <>
      <div class="bar">
        <Trail sandbox={sandbox} path={path} />
        <div class="actions">
          <span role="status" class="quiet">
            {uploading && `Uploading ${uploading}…`}
          </span>
          <button onClick={reread}>Refresh</button>
          <button onClick={askForFolder}>New folder</button>
          <button onClick={() => picker.current?.click()}>Upload</button>
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ currentTarget }) => attempt(() => upload(currentTarget).finally(reread))}
          />
        </div>
      </div>
      <Loaded load={load}>
        {({ items }) => (
          <Table
            name="Files"
            columns={['Name', 'Size', 'Owner', 'Changed', 'Actions']}
            rows={items.toSorted(foldersFirst).slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)}
            empty="This folder is empty."
          >
            {(file) => <Row key={file.name} sandbox={sandbox} file={file} reread={reread} />}
          </Table>
        )}
      </Loaded>
      {(count > PAGE_SIZE || page > 0) && (
        <Pager
          number={page + 1}
          back={page > 0 ? () => setPage(page - 1) : undefined}
          forward={(page + 1) * PAGE_SIZE < count ? () => setPage(page + 1) : undefined}
        />
      )}
    </>
  )
}

/** A link stands for whatever it leads to, which a stat doesn't tell. */
async function inspect(sandbox: string, path: string): Promise<FileEntry> {
  const file = await get<FileEntry>(route`/sandboxes/${sandbox}/files/stat?path=${path}`)
  if (file.type !== 'symlink') return file
  const listed = get(route`/sandboxes/${sandbox}/files/list?path=${path}`)
  return {
    ...file,
    type: await listed.then(
      () => 'directory',
      () => 'symlink',
    ),
  }
}

export function Files({ sandbox: { id } }: { sandbox: Sandbox }): VNode {
  const path = useCell(place).query.get('path') ?? '.'
  const load = useOnce(path, () => inspect(id, path))
  return (
    <>
      {load.data?.type !== 'directory' && (
        <div class="bar">
          <Trail sandbox={id} path={load.data?.path ?? (path === '.' ? '/' : path)} />
        </div>
      )}
      <Loaded load={load}>
        {(file) =>
          file.type === 'directory' ? (
            <Folder key={file.path} sandbox={id} path={file.path} />
          ) : (
            <Preview sandbox={id} file={file} />
          )
        }
      </Loaded>
    </>
  )
}
