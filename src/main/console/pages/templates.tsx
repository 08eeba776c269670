import type { VNode } from 'preact'
import { call, route } from '../api'
import type { Build, Page, Tag, Template } from '../documents'
import { mib, visible } from '../format'
import { useGet } from '../live'
import { Button } from '../parts/action'
import { ask, confirm, Field, type Typed } from '../parts/dialog'
import { Paged } from '../parts/pager'
import { Badge, Chips, Heading, Loaded, Table, When } from '../parts/states'
import { go } from '../place'
import { tagsOf } from './build'

const POLL_MILLIS = 3000

function askForBuild(): void {
  const submit = (typed: Typed) =>
    call<Build>('POST', '/builds', {
      template: typed.text('template'),
      image: typed.text('image'),
      dockerfile: typed.exact('dockerfile'),
    })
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
  ask({ title: 'Build a template', body, verb: 'Build', submit, done: ({ id }) => go(route`/templates/${id}`) })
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

function askToDeleteTag(name: string, tag: string): void {
  ask({
    title: `Delete the tag ${name}:${tag}?`,
    body: (
      <>
        <p>Its build and the other tags stay, and its sandboxes go on.</p>
        <p>
          <label>
            <input type="checkbox" name="whole" /> Delete the whole template {name}, with all its tags and builds.
          </label>
        </p>
      </>
    ),
    verb: 'Delete',
    dangerous: true,
    submit: (typed) =>
      call('DELETE', typed.text('whole') ? route`/templates/${name}` : route`/templates/${name}/tags/${tag}`),
  })
}

function UntaggedRow({ name }: { name: string }): VNode {
  const remove = () => call('DELETE', route`/templates/${name}`)
  return (
    <tr>
      <th scope="row">{name}</th>
      <td colSpan={3} class="quiet">
        It has no tags. A build gets its tags when it succeeds.
      </td>
      <td>
        <div class="actions">
          <Button
            onClick={() =>
              confirm('Delete', `template ${name}`, 'All its builds go, and any under way are cancelled.', remove)
            }
          >
            Delete
          </Button>
        </div>
      </td>
    </tr>
  )
}

function TagRow({ template: { name, builtIn }, tag }: { template: Template; tag: Tag }): VNode {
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
          <Button needs={builtIn ? 'operator' : 'use'} onClick={() => askForPool(name, tag)}>
            Set pool
          </Button>
          {!builtIn && <Button onClick={() => askToDeleteTag(name, tag.tag)}>Delete</Button>}
        </div>
      </td>
    </tr>
  )
}

function BuildRow({ build, templates }: { build: Build; templates?: Template[] }): VNode {
  const remove = () => call('DELETE', route`/builds/${build.id}`)
  const effect = 'Its log and the tags that point to it go too. Its sandboxes go on.'
  return (
    <tr>
      <th scope="row">
        <a class="code" href={route`#/templates/${build.id}`}>
          {build.id}
        </a>
      </th>
      <td>
        <Badge word={build.state} />
      </td>
      <td>{build.template}</td>
      <td>
        <Chips texts={tagsOf(build, templates)} />
      </td>
      <td>{visible(build.source)}</td>
      <td>
        <When time={build.createdAt} />
      </td>
      <td>
        <div class="actions">
          <Button onClick={() => confirm('Delete', `build ${build.id}`, effect, remove)}>Delete</Button>
        </div>
      </td>
    </tr>
  )
}

export function TemplatesPage(): VNode {
  const templates = useGet<Page<Template>>('/templates', POLL_MILLIS)
  return (
    <>
      <Heading title="Templates">
        <Button primary onClick={askForBuild}>
          Build a template
        </Button>
      </Heading>
      <Loaded load={templates}>
        {({ items }) => (
          <Table
            name="Templates"
            columns={['Name', 'Build', 'Size', 'Pool', 'Actions']}
            rows={items.flatMap((template) =>
              (template.tags.length > 0 ? template.tags : [undefined]).map((tag) => ({ template, tag })),
            )}
            empty="No templates."
          >
            {({ template, tag }) =>
              tag ? (
                <TagRow key={`${template.name}:${tag.tag}`} template={template} tag={tag} />
              ) : (
                <UntaggedRow key={template.name} name={template.name} />
              )
            }
          </Table>
        )}
      </Loaded>
      <h2>Builds</h2>
      <Paged<Build> path="/builds" everyMillis={POLL_MILLIS}>
        {(builds) => (
          <Table
            name="Builds"
            columns={['Id', 'State', 'Template', 'Tags', 'Source', 'Begun', 'Actions']}
            rows={builds}
            empty="No builds yet."
          >
            {(build) => <BuildRow key={build.id} build={build} templates={templates.data?.items} />}
          </Table>
        )}
      </Paged>
    </>
  )
}
