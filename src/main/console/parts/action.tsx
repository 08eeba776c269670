// Buttons that change something. A key that may not use one doesn't see it.
import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { explain, signedIn } from '../api'
import { refresh } from '../live'
import { may, type Right } from '../whoami'
import { dismiss, warn } from './notices'

/** Runs a step that the user asked for, and shows its failure. */
export async function attempt(step: () => Promise<unknown>): Promise<void> {
  const session = signedIn()
  dismiss()
  await step().catch((thrown) => session.aborted || warn(explain(thrown)))
  refresh()
}

interface Props {
  /** The default is `use`. */
  needs?: Right
  /** It keeps its place and the keyboard's focus, which the attribute `disabled` would take away. */
  disabled?: boolean
  primary?: boolean
  children: ComponentChildren
}

export function Button({
  onClick,
  needs = 'use',
  disabled = false,
  primary,
  children,
}: Props & { onClick: () => unknown }): VNode | null {
  return may(needs) ? (
    <button class={primary ? 'primary' : undefined} aria-disabled={disabled} onClick={() => disabled || onClick()}>
      {children}
    </button>
  ) : null
}

/** A button that calls the server at once. */
export function Action({ run, disabled, ...rest }: Props & { run: () => Promise<unknown> }): VNode {
  const [busy, setBusy] = useState(false)
  async function click(): Promise<void> {
    setBusy(true)
    await attempt(run)
    setBusy(false)
  }
  return <Button {...rest} disabled={disabled || busy} onClick={click} />
}
