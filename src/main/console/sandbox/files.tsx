import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { call, get, Refusal, route } from '../api'
import { useCell } from '../cell'
import type { FileEntry, Page, Sandbox } from '../documents'
import { bytes, visible } from '../format'
import { useOnce } from '../live'
import { Action, attempt } from '../parts/action'
import { ask, confirm, Field } from '../parts/dialog'
import { Pager } from '../parts/pager'
import { Chips, Loaded, Table, When } from '../parts/states'
import { upload, uploadsEnded } from '../parts/uploads'
import { place, useRemembered } from '../place'
import { exactName, fileRoute, inside, pathOf, queryOf, type GuestPath } from './paths'
import { download, Preview } from './preview'

const PAGE_SIZE = 200
const NOW_A_FOLDER = 'it has become a folder with files in it since it was listed, so nothing was deleted'

interface Scope {
  /** The route of the sandbox or the volume that has the files. */
  owner: string
  readOnly?: boolean
}

function link(owner: string, path: GuestPath): string {
  return `#${owner}/files` + queryOf(path)
}

function Trail({ owner, path }: { owner: string; path: GuestPath }): VNode {
  const names = path.text.split('/').filter(Boolean)
  const linkTo = (count: number) => link(owner, { ...path, text: `/${names.slice(0, count).join('/')}` })
  return (
    <nav aria-label="Folders" class="code trail">
      <a href={linkTo(0)} aria-label="The root folder">
        /
      </a>
      {names.map((name, at) => [
        at > 0 && '/',
        <a href={linkTo(at + 1)}>
          <bdi>{visible(name)}</bdi>
        </a>,
      ])}
    </nav>
  )
}

function Row({ owner, readOnly, file, reread }: Scope & { file: FileEntry; reread: () => void }): VNode {
  const isFolder = file.type === 'directory'
  const remove = () =>
    call('DELETE', `${fileRoute(owner, pathOf(file))}&recursive=${isFolder}`)
      .catch((thrown) => {
        throw thrown instanceof Refusal && thrown.code === 'directory_not_empty' ? new Error(NOW_A_FOLDER) : thrown
      })
      .finally(reread)
  return (
    <tr>
      <th scope="row" class="code">
        <a href={link(owner, pathOf(file))}>
          <bdi>{visible(exactName(file))}</bdi>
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
          {file.type === 'file' && <Action run={() => download(owner, file)}>Download</Action>}
          {!readOnly && (
            <button
              onClick={() =>
                confirm(
                  'Delete',
                  visible(exactName(file)),
                  isFolder ? 'All that is in it goes too.' : 'It goes for good.',
                  remove,
                )
              }
            >
              Delete
            </button>
          )}
        </div>
      </td>
    </tr>
  )
}

/** It asks before it replaces a file. The folder is read again for that, since the listing on the page may be old. */
async function uploadInto(owner: string, folder: GuestPath, files: File[]): Promise<void> {
  const present = new Set((await get<Page<FileEntry>>(fileRoute(owner, folder, '/list'))).items.map(({ name }) => name))
  const taken = files.filter(({ name }) => present.has(name))
  const start = () => upload(files, ({ name }) => fileRoute(owner, inside(folder, name)))
  if (taken.length === 0) return start()
  ask({
    title: taken.length === 1 ? 'Replace a file?' : `Replace ${taken.length} files?`,
    body: (
      <p>
        The folder already has <Chips texts={taken.map(({ name }) => name)} />. If you cancel, nothing is uploaded.
      </p>
    ),
    verb: 'Replace',
    dangerous: true,
    submit: async () => start(),
  })
}

function Folder({ owner, readOnly, path }: Scope & { path: GuestPath }): VNode {
  // Not kept live: a listing counts as use, and would wake a sandbox that has just been put to sleep.
  const [reads, setReads] = useState(0)
  const reread = () => setReads((count) => count + 1)
  const load = useOnce(`${reads} ${useCell(uploadsEnded)}`, () => get<Page<FileEntry>>(fileRoute(owner, path, '/list')))
  const picker = useRef<HTMLInputElement>(null)
  const count = load.data?.items.length ?? 0
  const [wanted, setPage] = useRemembered('files', 0)
  const page = load.data ? Math.max(0, Math.min(wanted, Math.ceil(count / PAGE_SIZE) - 1)) : wanted
  function choose(input: HTMLInputElement): Promise<void> {
    const files = [...(input.files ?? [])]
    input.value = ''
    return attempt(() => uploadInto(owner, path, files))
  }
  const askForFolder = () =>
    ask({
      title: 'New folder',
      body: <Field label="Name" name="path" required />,
      verb: 'Make',
      submit: (typed) => call('POST', fileRoute(owner, inside(path, typed.text('path') ?? ''), '/mkdir')).then(reread),
    })
  const foldersFirst = (one: FileEntry, other: FileEntry) => +(other.type === 'directory') - +(one.type === 'directory')
  return (
    <>
      <div class="bar">
        <Trail owner={owner} path={path} />
        <div class="actions">
          <button onClick={reread}>Refresh</button>
          {!readOnly && <button onClick={askForFolder}>New folder</button>}
          {!readOnly && <button onClick={() => picker.current?.click()}>Upload</button>}
          <input ref={picker} type="file" multiple hidden onChange={({ currentTarget }) => choose(currentTarget)} />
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
            {(file) => <Row key={pathOf(file).text} owner={owner} readOnly={readOnly} file={file} reread={reread} />}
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
async function inspect(owner: string, path: GuestPath): Promise<FileEntry> {
  const file = await get<FileEntry>(fileRoute(owner, path, '/stat'))
  if (file.type !== 'symlink') return file
  const listed = get(fileRoute(owner, path, '/list'))
  return {
    ...file,
    type: await listed.then(
      () => 'directory',
      () => 'symlink',
    ),
  }
}

export function Files({ sandbox }: { sandbox: Sandbox }): VNode {
  return <FileBrowser owner={route`/sandboxes/${sandbox.id}`} />
}

export function FileBrowser({ owner, readOnly }: Scope): VNode {
  const { query } = useCell(place)
  const path = { text: query.get('path') ?? '.', escaped: query.has('escaped') }
  const load = useOnce(queryOf(path), () => inspect(owner, path))
  return (
    <>
      {load.data?.type !== 'directory' && (
        <div class="bar">
          <Trail
            owner={owner}
            path={load.data ? pathOf(load.data) : { ...path, text: path.text.replace(/^\.$/, '/') }}
          />
        </div>
      )}
      <Loaded load={load}>
        {(file) =>
          file.type === 'directory' ? (
            <Folder key={file.path} owner={owner} readOnly={readOnly} path={pathOf(file)} />
          ) : (
            <Preview owner={owner} file={file} />
          )
        }
      </Loaded>
    </>
  )
}
