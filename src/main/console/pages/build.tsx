import type { VNode } from 'preact'
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks'
import { call, route } from '../api'
import type { Build, BuildLine, Page, Template } from '../documents'
import { plain, visible } from '../format'
import { refresh, useGet, useLog } from '../live'
import { Action } from '../parts/action'
import { Empty, Failure, Heading, Loaded, When } from '../parts/states'

const MOST_LINES = 5000
const POLL_MILLIS = 3000

/** The tags that point to the build now. */
export function tagsOf({ id }: Build, templates: Template[] = []): string[] {
  return templates.flatMap(({ tags }) => tags.filter(({ build }) => build === id).map(({ tag }) => tag))
}

function Log({ id }: { id: string }): VNode {
  const { lines, link } = useLog<BuildLine>(route`/builds/${id}/log/follow`, MOST_LINES)
  const pane = useRef<HTMLPreElement>(null)
  const atEnd = useRef(true)
  useEffect(() => void (link.state === 'ended' && refresh()), [link.state])
  useLayoutEffect(() => void (atEnd.current && pane.current?.scrollTo(0, pane.current.scrollHeight)), [lines])
  return (
    <>
      <Failure why={link.state === 'broken' ? link.why : undefined} />
      {lines.length === MOST_LINES && <p class="remark">Only the last {MOST_LINES} lines are shown.</p>}
      {lines.length === 0 ? (
        <Empty>{link.state === 'ended' ? 'The build wrote nothing.' : 'Waiting for the first line…'}</Empty>
      ) : (
        <pre
          ref={pane}
          class="card padded"
          tabIndex={0}
          role="log"
          aria-label="Build log"
          onScroll={({ currentTarget: box }) =>
            (atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 20)
          }
        >
          {lines.map((line) => (
            <div key={line.number} class={line.kind}>
              {plain(line.text)}
            </div>
          ))}
        </pre>
      )}
    </>
  )
}

export function BuildPage({ id }: { id: string }): VNode {
  const load = useGet<Build>(route`/builds/${id}`, POLL_MILLIS)
  const templates = useGet<Page<Template>>('/templates').data?.items
  const state = load.data?.state
  return (
    <>
      <Heading title={`Build ${id}`} badge={state}>
        {(state === 'waiting' || state === 'building') && (
          <Action run={() => call('POST', route`/builds/${id}/cancel`)}>Cancel the build</Action>
        )}
      </Heading>
      <Loaded load={load}>
        {(build) => (
          <>
            <p class="quiet">
              {tagsOf(build, templates)
                .map((tag) => `${build.template}:${tag}`)
                .join(', ') || build.template}
              , from {visible(build.source)}, begun <When time={build.createdAt} />
            </p>
            <Failure why={build.failure} />
            <Log id={id} />
          </>
        )}
      </Loaded>
    </>
  )
}
