import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Build, Page, Tag, Template } from '../documents'
import { mib, visible } from '../format'
import { useGet } from '../live'
import { ask, confirm, Field, type Typed } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Badge, Heading, Loaded, Table, When } from '../parts/states'
import { go } from '../place'

const POLL_MILLIS = 3000

function askForBuild(): void {
  async function submit(typed: Typed): Promise<void> {
    const source = { image: typed.text('image'), dockerfile: typed.text('dockerfile') }
    go(route`/templates/${(await call<Build>('POST', '/builds', { template: typed.text('template'), ...source })).id}`)
  }
  const body = (
    <>
      <Field label="Name" name="template" required hint="NAME or NAME:TAG." />
      <Field label="Image" name="image" hint="Such as python:3.13-slim. Give this or a Dockerfile." />
      <Field
        label="Dockerfile"
        name="dockerfile"
        kind="lines"
        hint="One that copies files needs `firepit template build`."
      />
    </>
  )
  ask({ title: 'Build a template', body, verb: 'Build', submit })
}

function askForPool(name: string, { tag, pool }: Tag): void {
  ask({
    title: `The pool of ${name}:${tag}`,
    body: (
      <div class="beside">
        <Field label="Least" name="min" kind="number" value={pool.min} required hint="Always kept warm." />
        <Field label="Most" name="max" kind="number" value={pool.max} required hint="Under demand." />
      </div>
    ),
    verb: 'Save',
    submit: (typed) =>
      call('PUT', route`/templates/${name}/tags/${tag}/pool`, { min: typed.number('min'), max: typed.number('max') }),
  })
}

function TagRow({ template: { name, builtIn }, tag }: { template: Template; tag: Tag }): VNode {
  const remove = () => call('DELETE', route`/templates/${name}`)
  return (
    <tr>
      <th scope="row">
        {name}
        <span class="quiet">:{tag.tag}</span>
      </th>
      <td>
        {tag.build ? (
          <a class="code" href={route`#/templates/${tag.build}`}>
            {tag.build}
          </a>
        ) : (
          'built in'
        )}
      </td>
      <td class="whole">
        {tag.blueprint.cpus} vCPU, {mib(tag.blueprint.memoryMib)}
      </td>
      <td class="whole">
        {tag.pool.warm} warm{' '}
        <span class="quiet">
          ({tag.pool.min} to {tag.pool.max})
        </span>
      </td>
      <td>
        <div class="actions">
          <button onClick={() => askForPool(name, tag)}>Set pool</button>
          {!builtIn && (
            <button
              onClick={() =>
                confirm('Delete', `template ${name}`, 'All its tags and builds go. Its sandboxes go on.', remove)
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

export function TemplatesPage(): VNode {
  return (
    <>
      <Heading title="Templates">
        <button class="primary" onClick={askForBuild}>
          Build a template
        </button>
      </Heading>
      <Loaded load={useGet<Page<Template>>('/templates', POLL_MILLIS)}>
        {({ items }) => (
          <Table
            name="Templates"
            columns={['Name', 'Build', 'Size', 'Pool', 'Actions']}
            rows={items.flatMap((template) => template.tags.map((tag) => ({ template, tag })))}
            empty="No templates."
          >
            {(row) => <TagRow key={`${row.template.name}:${row.tag.tag}`} {...row} />}
          </Table>
        )}
      </Loaded>
      <h2>Builds</h2>
      <Paged<Build> path="/builds" everyMillis={POLL_MILLIS}>
        {(builds) => (
          <Table
            name="Builds"
            columns={['Id', 'State', 'Template', 'Source', 'Begun']}
            rows={builds}
            empty="No builds yet."
          >
            {(build) => (
              <tr key={build.id}>
                <th scope="row">
                  <a class="code" href={route`#/templates/${build.id}`}>
                    {build.id}
                  </a>
                </th>
                <td>
                  <Badge word={build.state} />
                </td>
                <td>{build.template}</td>
                <td>{visible(build.source)}</td>
                <td>
                  <When time={build.createdAt} />
                </td>
              </tr>
            )}
          </Table>
        )}
      </Paged>
    </>
  )
}
