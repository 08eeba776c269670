import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { explain, send, setKey, whySignedOut } from '../api'
import { useCell } from '../cell'
import { Field, Typed } from '../parts/dialog'
import { Failure, Heading } from '../parts/states'

async function signIn(key: string): Promise<void> {
  try {
    if (!/^[ -~]+$/.test(key)) throw new Error('that has characters that no key has')
    await send('/whoami', {}, key)
    setKey(key)
  } catch (thrown) {
    whySignedOut.set(explain(thrown))
  }
}

export function SignIn(): VNode {
  const form = useRef<HTMLFormElement>(null)
  useEffect(() => form.current?.querySelector('input')?.focus(), [])
  return (
    <main class="signin">
      <form
        ref={form}
        class="card padded"
        onSubmit={(event) => {
          event.preventDefault()
          void signIn(new Typed(new FormData(event.currentTarget)).text('key') ?? '')
        }}
      >
        <img src="/console/icon.svg" alt="" width="40" height="40" />
        <Heading title="Sign in" />
        <Field
          label="API key"
          name="key"
          kind="password"
          required
          hint="On the server, `firepit key create console --scope admin` makes one. This tab keeps it until it closes."
        />
        <Failure why={useCell(whySignedOut)} />
        <button class="primary">Sign in</button>
      </form>
    </main>
  )
}
