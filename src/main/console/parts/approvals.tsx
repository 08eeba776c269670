// The notice of requests that wait for approval, which every page shows. A guest chose all that is in a request.
import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { call, explain, route } from '../api'
import type { Page } from '../documents'
import { visible } from '../format'
import { refresh, useGet } from '../live'
import { place } from '../place'
import { Failure, When } from './states'
import './approvals.css'

const MAX_LISTED = 3

/** A key that may only read gets no query, headers or body. */
interface Approval {
  id: string
  sandbox: string
  method: string
  url: string
  address?: string
  query?: string
  headers?: string[]
  body?: string
  bodyComplete?: boolean
  alwaysRule?: string
  expiresAt: string
}

/** Unlike a program's output, a body keeps its terminal escapes, spelled out, so that nothing can hide in them. */
function bodyText(body: string): string {
  return body.split(/\r?\n/).map(visible).join('\n')
}

/** It keeps the request that was opened, so a guest can't put another under the click. */
function Review({ approval, close }: { approval: Approval; close: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const [always, setAlways] = useState(false)
  const [error, setError] = useState('')
  useLayoutEffect(() => dialog.current?.showModal(), [])
  async function answer(decision: string): Promise<void> {
    await call('POST', route`/approvals/${approval.id}`, { decision, always }).then(
      () => dialog.current?.close(),
      (thrown) => setError(explain(thrown)),
    )
    refresh()
  }
  const { method, url, query, headers = [], body, alwaysRule } = approval
  const head = [`${method} ${url}${query === undefined ? '' : `?${query}`}`, ...headers].map(visible).join('\n')
  return (
    <dialog ref={dialog} class="approval" aria-label="Approve this request?" onClose={close}>
      <h2>Approve this request?</h2>
      <p>
        Sandbox <span class="code">{approval.sandbox}</span> waits to send it. Without an answer, it is refused{' '}
        <When time={approval.expiresAt} />.
      </p>
      <pre class="card padded" tabIndex={0} role="region" aria-label="The request">
        {body ? `${head}\n\n${bodyText(body)}` : head}
      </pre>
      {approval.address && <p class="remark">It goes to {approval.address}, an address that the sandbox chose.</p>}
      {approval.bodyComplete === false && (
        <p class="remark">This is only the start of the body. Allowing the request sends all of it.</p>
      )}
      {body === undefined && <p class="remark">Your key may only read, so it can't see all of this or answer it.</p>}
      {body !== undefined && alwaysRule && (
        <p>
          <label>
            <input type="checkbox" checked={always} onChange={() => setAlways(!always)} /> Always give this answer for{' '}
            <bdi class="code">{visible(alwaysRule)}</bdi> and every path under it
          </label>
        </p>
      )}
      <Failure why={error} />
      <div class="actions">
        <button onClick={() => dialog.current?.close()}>Later</button>
        {body !== undefined && (
          <>
            <button onClick={() => answer('deny')}>Deny</button>
            <button class="primary" onClick={() => answer('allow')}>
              Allow
            </button>
          </>
        )}
      </div>
    </dialog>
  )
}

export function Approvals(): VNode {
  const { items = [], next } = useGet<Page<Approval>>(`/approvals?limit=${MAX_LISTED}`).data ?? {}
  const [opened, setOpened] = useState<Approval>()
  useLayoutEffect(() => place.watch(() => setOpened(undefined)), [])
  return (
    <>
      <div aria-live="polite">
        {items.length > 0 && (
          <aside class="approvals card" aria-label="Waiting for approval">
            <strong>Waiting for approval</strong>
            {items.map((approval) => (
              <div key={approval.id}>
                <bdi class="code">{visible(`${approval.method} ${approval.url}`)}</bdi>
                <button onClick={() => setOpened(approval)}>Review</button>
              </div>
            ))}
            {next && <span class="quiet">More wait behind these.</span>}
          </aside>
        )}
      </div>
      {opened && <Review key={opened.id} approval={opened} close={() => setOpened(undefined)} />}
    </>
  )
}
