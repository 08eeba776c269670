// A diff's changed lines in two columns. A guest's names and contents are only ever text nodes.
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { send } from '../api'
import { bytes, visible } from '../format'
import { useOnce } from '../live'
import { Badge, Chips, Empty, Loaded } from '../parts/states'
import { parsePatch, type FilePatch, type Line } from './patch'
import './sidebyside.css'

const MAX_BYTES = 16 * 2 ** 20
const OPEN_FILES = 20
const ROWS_AT_ONCE = 500

function Cells({ line, side }: { line?: Line; side: 'removed' | 'added' }): VNode {
  const Mark = side === 'added' ? 'ins' : 'del'
  const text = line?.text.split('\t').map(visible).join('\t')
  return (
    <>
      <td class="number">{line?.number}</td>
      <td class={line?.changed ? side : undefined}>
        {line?.changed ? <Mark>{text}</Mark> : text}
        {line?.unended && <span class="unended">no line feed at the end</span>}
      </td>
    </>
  )
}

function Lines({ file }: { file: FilePatch }): VNode {
  const [shown, setShown] = useState(ROWS_AT_ONCE)
  return (
    <>
      <table class="code" aria-label={`Changes to ${visible(file.path)}`}>
        <thead>
          <tr>
            {['Before', 'After'].map((title) => [
              <th scope="col" class="number">
                Line
              </th>,
              <th scope="col">{title}</th>,
            ])}
          </tr>
        </thead>
        <tbody>
          {file.rows.slice(0, shown).map(({ before, after }, at) => (
            <tr key={at}>
              {before || after ? (
                <>
                  <Cells line={before} side="removed" />
                  <Cells line={after} side="added" />
                </>
              ) : (
                <td colSpan={4} class="gap">
                  Unchanged lines
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {shown < file.rows.length && (
        <button onClick={() => setShown(shown + ROWS_AT_ONCE)}>
          Show more ({file.rows.length - shown} lines left)
        </button>
      )}
    </>
  )
}

function File({ file, startsOpen }: { file: FilePatch; startsOpen: boolean }): VNode {
  const [open, setOpen] = useState(startsOpen)
  return (
    <details class="card side-by-side" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Badge word={file.change} /> <bdi class="code">{visible(file.path)}</bdi> <Chips texts={file.notes} />
      </summary>
      {open && file.rows.length > 0 && <Lines file={file} />}
    </details>
  )
}

async function read(path: string): Promise<FilePatch[]> {
  const patch = await (await send(`${path}&format=patch`)).blob()
  if (patch.size > MAX_BYTES)
    throw new Error(
      `the patch has ${bytes(patch.size)}, too much to show; compare one folder, or use firepit diff --patch`,
    )
  return parsePatch(await patch.text())
}

function Files({ path }: { path: string }): VNode {
  return (
    <Loaded load={useOnce(path, () => read(path))}>
      {(files) =>
        files.length === 0 ? (
          <Empty>No file's content differs, outside .git.</Empty>
        ) : (
          files.map((file, at) => <File key={at} file={file} startsOpen={at < OPEN_FILES} />)
        )
      }
    </Loaded>
  )
}

/** The path is that of a diff's route, with its query. The patch is read only when it is asked for. */
export function SideBySide({ path }: { path: string }): VNode {
  const [shown, setShown] = useState(false)
  const [gitignore, setGitignore] = useState(false)
  return (
    <>
      <div class="bar side-by-side-options">
        <button aria-expanded={shown} onClick={() => setShown(!shown)}>
          Side by side
        </button>
        <label>
          <input type="checkbox" checked={gitignore} onChange={() => setGitignore(!gitignore)} /> Leave out what git
          ignores
        </label>
      </div>
      {shown && <Files path={`${path}&gitignore=${gitignore}`} />}
    </>
  )
}
