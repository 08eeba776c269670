// A guest's file is shown as text or saved, and never opened as a page.
import type { VNode } from 'preact'
import { send } from '../api'
import type { FileEntry } from '../documents'
import { bytes, plain } from '../format'
import { useOnce } from '../live'
import { Action } from '../parts/action'
import { Empty, Loaded } from '../parts/states'
import { fileRoute, pathOf } from './paths'

const MOST_BYTES = 256 * 1024

function open(owner: string, file: FileEntry): Promise<Response> {
  return send(fileRoute(owner, pathOf(file)) + (owner.startsWith('/sandboxes/') ? '&wake=false' : ''))
}

export async function download(owner: string, file: FileEntry): Promise<void> {
  const content = new Blob([await (await open(owner, file)).blob()], { type: 'application/octet-stream' })
  const link = Object.assign(document.createElement('a'), { href: URL.createObjectURL(content), download: file.name })
  link.click()
  URL.revokeObjectURL(link.href)
}

async function readStart(reply: Response): Promise<{ text: string; cut: boolean }> {
  const reader = reply.body?.getReader()
  const pieces: BlobPart[] = []
  let length = 0
  while (reader && length <= MOST_BYTES) {
    const { value } = await reader.read()
    if (!value) break
    pieces.push(value)
    length += value.length
  }
  await reader?.cancel()
  return { text: await new Blob(pieces).slice(0, MOST_BYTES).text(), cut: length > MOST_BYTES }
}

export function Preview({ owner, file }: { owner: string; file: FileEntry }): VNode {
  const load = useOnce(pathOf(file).text, async () => readStart(await open(owner, file)))
  return (
    <Loaded load={load}>
      {({ text, cut }) => (
        <>
          {text.includes('\0') && <Empty>This file isn't text.</Empty>}
          {text === '' && <Empty>This file is empty.</Empty>}
          {text !== '' && !text.includes('\0') && (
            <pre class="card padded" tabIndex={0} role="region" aria-label="The file's text">
              {plain(text)}
            </pre>
          )}
          <div class="bar">
            <Action run={() => download(owner, file)}>Download</Action>
            {cut && <span class="quiet">Only the first {bytes(MOST_BYTES)} were read.</span>}
          </div>
        </>
      )}
    </Loaded>
  )
}
