// One modal form at a time. Its failure shows inside it, so nothing that was typed is lost.
import type { ComponentChildren, VNode } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { explain, key, Refusal, signedIn } from '../api'
import { Cell, useCell } from '../cell'
import { refresh } from '../live'
import { place } from '../place'
import { may } from '../whoami'
import { tell, warn } from './notices'
import { Failure, Prose } from './states'

/** A refusal of one field, in the API's form. */
export function invalid(field: string, problem: string): Refusal {
  return new Refusal(400, 'invalid_request', `${field}: ${problem}`, field)
}

/** What was typed into a form, as the API wants it: a field that is empty is left out. */
export class Typed {
  constructor(private readonly form: FormData) {}

  text(name: string): string | undefined {
    return this.exact(name)?.trim()
  }

  /** With the blank lines and spaces around it. */
  exact(name: string): string | undefined {
    const text = String(this.form.get(name) ?? '')
    return text.trim() ? text : undefined
  }

  number(name: string): number | undefined {
    const text = this.text(name)
    return text === undefined ? undefined : Number(text)
  }

  lines(name: string): string[] {
    return (this.text(name) ?? '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean)
  }

  pairs(name: string): Record<string, string> {
    return Object.fromEntries(
      this.lines(name).map((line) => {
        const at = line.indexOf('=')
        if (at < 1) throw invalid(name, `'${line}' isn't a pair; write name=value`)
        return [line.slice(0, at).trim(), line.slice(at + 1).trim()]
      }),
    )
  }
}

interface Question<T = unknown> {
  title: string
  body: ComponentChildren
  /** Without one, the dialog only tells. */
  verb?: string
  dangerous?: boolean
  submit?(typed: Typed): Promise<T>
  /** Follows a success, unless the user has gone to another page meanwhile. */
  done?(result: T): void
}

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement

const current = new Cell<Question | null>(null)
place.watch(() => current.set(null))
key.watch(() => current.set(null))

export function ask<T>(question: Question<T>): void {
  if (question.verb && !may('use')) warn('This key can only read.')
  else current.set(question)
}

export function confirm(verb: string, what: string, effect: string, submit: () => Promise<unknown>): void {
  ask({ title: `${verb} ${what}?`, body: <p>{effect}</p>, verb, dangerous: true, submit })
}

function controlsOf(form: HTMLFormElement): Control[] {
  return [...form.querySelectorAll<Control>('[name]')]
}

/** Points at the control that a failure is about, and returns the failure in the form's own words. */
function blame(form: HTMLFormElement, thrown: unknown): string {
  const path = thrown instanceof Refusal ? (thrown.field ?? '').split(/[.[]/) : []
  const controls = controlsOf(form)
  const culprit = controls.findLast(({ name }) => path.includes(name))
  controls.forEach((control) => (control.ariaInvalid = control === culprit ? 'true' : null))
  culprit?.focus()
  return explain(thrown, culprit?.labels?.[0]?.textContent?.trim())
}

function Dialog({ question }: { question: Question }): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const [busy, setBusy] = useState(false)
  const [error, setError] = useState('')
  useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    return () => element?.close()
  }, [])
  const isOpen = () => current.get() === question
  const close = () => isOpen() && current.set(null)
  async function submit(form: HTMLFormElement): Promise<void> {
    const session = signedIn()
    const subject = question.title.replace(/\?$/, '')
    setBusy(true)
    setError('')
    try {
      const blank = controlsOf(form).find(({ required, value }) => required && !value.trim())
      if (blank) throw invalid(blank.name, 'holds only spaces')
      const result = await question.submit?.(new Typed(new FormData(form)))
      if (isOpen()) {
        close()
        question.done?.(result)
      } else if (question.done && !session.aborted) tell(`${subject}: done.`)
    } catch (thrown) {
      if (isOpen()) setError(blame(form, thrown))
      else if (!session.aborted) warn(`${subject} failed. ${explain(thrown)}`)
    }
    setBusy(false)
    refresh()
  }
  // A call that has been sent can't be taken back. A browser obeys a second Esc even if the cancel event is refused.
  const holdOpen = (event: KeyboardEvent) => busy && event.key === 'Escape' && event.preventDefault()
  return (
    <dialog ref={dialog} aria-label={question.title} onClose={close} onKeyDown={holdOpen}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (question.verb && !busy) void submit(event.currentTarget)
        }}
      >
        <h2>{question.title}</h2>
        {question.body}
        <Failure why={error} />
        <div class="actions">
          <button type="button" aria-disabled={busy} onClick={() => busy || close()}>
            {question.verb ? 'Cancel' : 'Close'}
          </button>
          {question.verb && (
            <button class={question.dangerous ? 'danger' : 'primary'} aria-disabled={busy}>
              {busy ? 'Working…' : question.verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  )
}

export function Dialogs(): VNode | null {
  const question = useCell(current)
  return question && <Dialog key={question} question={question} />
}

interface FieldProps {
  label: string
  name: string
  hint?: string
  value?: string | number
  required?: boolean
  kind?: 'text' | 'number' | 'password' | 'lines'
  choices?: string[]
}

/** Name it as the API does, so that a refusal of it is told by its label. */
export function Field({ label, name, hint, value = '', required, kind = 'text', choices }: FieldProps): VNode {
  const id = useId()
  const shared = { id, name, required, 'aria-describedby': hint && `${id}-hint` }
  const typed = { ...shared, defaultValue: String(value), spellcheck: false, autocomplete: 'off' }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? (
        <select {...shared}>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : kind === 'lines' ? (
        <textarea {...typed} rows={3} />
      ) : (
        <input {...typed} type={kind as 'text'} />
      )}
      {hint && (
        <small id={`${id}-hint`}>
          <Prose text={hint} />
        </small>
      )}
    </div>
  )
}

export function RulesField({ label, name, value = [] }: { label: string; name: string; value?: string[] }): VNode {
  const hint = 'One rule on each line, such as pypi.org, github.com:22 for SSH, or GET *.example.com/v1.'
  return <Field label={label} name={name} kind="lines" value={value.join('\n')} hint={hint} />
}

/** A value to take away, such as a key that is shown only once. */
export function CopyField({ label, value, hint }: { label: string; value: string; hint?: string }): VNode {
  const id = useId()
  const input = useRef<HTMLInputElement>(null)
  const [outcome, setOutcome] = useState('')
  async function copy(): Promise<void> {
    input.current?.select()
    try {
      // Over plain HTTP, a page has no clipboard object.
      if (isSecureContext) await navigator.clipboard.writeText(value)
      else if (!document.execCommand('copy')) throw new Error()
      setOutcome('Copied.')
    } catch {
      setOutcome('The browser refused to copy it. It is selected, so press Ctrl+C.')
    }
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="beside">
        <input ref={input} id={id} class="code wide" value={value} readOnly />
        <button type="button" onClick={copy}>
          Copy
        </button>
      </div>
      <small role="status">{[outcome, hint].join(' ').trim()}</small>
    </div>
  )
}
