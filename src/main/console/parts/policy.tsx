// The form that edits a sandbox's or a key's network policy.
import { Refusal, send } from '../api'
import type { Network } from '../documents'
import { ask, Field, RulesField, type Typed } from './dialog'

const LISTS = ['allow', 'ask', 'deny', 'profiles', 'secrets'] as const
const MAX_ATTEMPTS = 5

/** The latest list, with the lines that the user added or removed, so that what others changed meanwhile stays. */
function merge(shown: string[], typed: string[], latest: string[]): string[] {
  const kept = latest.filter((line) => typed.includes(line) || !shown.includes(line))
  return [...kept, ...typed.filter((line) => !shown.includes(line) && !kept.includes(line))]
}

async function save(path: string, shown: Network, typed: Typed): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const reply = await send(path)
    const latest = (await reply.json()) as Network
    // A proxy that compresses the reply marks its tag as weak, which If-Match never accepts.
    const version = (reply.headers.get('ETag') ?? '').replace(/^W\//, '')
    const lists = LISTS.map((name) => [name, merge(shown[name] ?? [], typed.lines(name), latest[name] ?? [])])
    const headers = { 'Content-Type': 'application/json', 'If-Match': version }
    try {
      await send(path, { method: 'PUT', headers, body: JSON.stringify(Object.fromEntries(lists)) })
      return
    } catch (thrown) {
      if (!(thrown instanceof Refusal && thrown.status === 412) || attempt === MAX_ATTEMPTS) throw thrown
    }
  }
}

export function askForPolicy(path: string, shown: Network, remark?: string): void {
  ask({
    title: 'Network policy',
    body: (
      <>
        <RulesField label="Allow" name="allow" value={shown.allow} />
        <RulesField label="Ask first" name="ask" value={shown.ask} />
        <RulesField label="Deny" name="deny" value={shown.deny} />
        <Field label="Profiles" name="profiles" kind="lines" value={shown.profiles?.join('\n')} />
        <Field
          label="Secrets"
          name="secrets"
          kind="lines"
          value={shown.secrets?.join('\n')}
          hint="One name on each line."
        />
        {remark && <p class="remark">{remark}</p>}
      </>
    ),
    verb: 'Save',
    submit: (typed) => save(path, shown, typed),
  })
}
