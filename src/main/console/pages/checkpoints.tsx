import type { VNode } from 'preact'
import { route } from '../api'
import type { Checkpoint } from '../documents'
import { bytes, visible } from '../format'
import { Button } from '../parts/action'
import { Paged } from '../parts/pager'
import { Heading, Table, When } from '../parts/states'
import { askToCreate } from '../sandbox/actions'
import { CheckpointActions, factsOf } from '../sandbox/checkpoints'
import { nameOf } from '../sandbox/diff'

function Row({ checkpoint }: { checkpoint: Checkpoint }): VNode {
  const askToStart = () =>
    askToCreate(`New sandbox from ${nameOf(checkpoint)}`, <p>The checkpoint stays as it is.</p>, () => ({
      checkpoint: checkpoint.id,
    }))
  return (
    <tr>
      <th scope="row">
        <bdi>{visible(checkpoint.name ?? '')}</bdi>
        <div class="code quiet">{checkpoint.id}</div>
      </th>
      <td>
        <a class="code" href={route`#/sandboxes/${checkpoint.sandbox}/checkpoints`}>
          {checkpoint.sandbox}
        </a>
      </td>
      <td>{visible(checkpoint.template)}</td>
      <td>{factsOf(checkpoint).join(' · ') || 'full'}</td>
      <td class="whole">{checkpoint.ownBytes !== undefined && bytes(checkpoint.ownBytes)}</td>
      <td>
        <When time={checkpoint.createdAt} />
      </td>
      <td>
        <CheckpointActions checkpoint={checkpoint}>
          <Button onClick={askToStart}>New sandbox</Button>
        </CheckpointActions>
      </td>
    </tr>
  )
}

export function CheckpointsPage(): VNode {
  return (
    <>
      <Heading title="Checkpoints" />
      <Paged<Checkpoint> path="/checkpoints">
        {(checkpoints) => (
          <Table
            name="Checkpoints"
            columns={['Name', 'Taken of', 'Template', 'Kind', 'Own size', 'Taken', 'Actions']}
            rows={checkpoints}
            empty="No checkpoints yet. Take one on a sandbox's page, and it stays here after the sandbox is deleted."
          >
            {(checkpoint) => <Row key={checkpoint.id} checkpoint={checkpoint} />}
          </Table>
        )}
      </Paged>
    </>
  )
}
